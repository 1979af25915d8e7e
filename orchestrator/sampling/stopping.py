"""When a sampling run stops: "proved" by a bound, or "checked" on many chains."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import NotMixed
from vicinal.models import diagnostics
from vicinal.models.chains import chain_named
from vicinal.models.dobrushin import contracts, total_influence
from vicinal.models.model import Model
from vicinal.models.tables import Floats, Integers
from vicinal.orchestrator.sampling.ensemble import Ensemble, Snapshot, Starts
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.topologies.graph import Topology
from vicinal.wording import vertices_named

MIN_CHAINS = 1024
FIRST_CHECK = 64
MIN_REDRAWS = 7  # on average; with fewer, over one chain in a thousand has none


@dataclass(frozen=True)
class Proof:
    influence: float
    rounds: int


def prove(model: Model, algorithm: str, tolerance: float) -> Proof | None:
    """The rounds after which the distance to the law is below `tolerance`, from any allowed start.

    None if there is no theorem for this chain, or the model does not meet its condition.
    """
    contraction, graph = chain_named(algorithm).contraction, model.topology
    if contraction is None or not contracts(alpha := total_influence(model)):
        return None
    rate, period = contraction(graph, alpha)
    steps = math.log(tolerance / graph.n) / math.log(rate) if rate else 1
    return Proof(alpha, period * math.ceil(steps))


def starts_for_checking(chains: int, init: Integers | None) -> Starts:
    """A few chains prove nothing, so there are always enough of each kind, the user's first."""
    group = max(chains, MIN_CHAINS)
    return Starts(init, 0 if init is None else group, group, disperse=True)


def refuse_hubs(model: Model, settings: Settings) -> None:
    """Say at once what a long run would: `luby-glauber` hardly ever redraws a hub."""
    if not settings.chain.starves_hubs or settings.max_rounds:
        return
    graph = model.topology
    degrees = np.diff(graph.indptr) * _movable(model)
    hub, limit = int(degrees.argmax()), settings.round_limit(graph.n)
    if (period := degrees[hub] + 1) * MIN_REDRAWS > limit / 2:
        raise NotMixed(
            f"the chains cannot be shown to mix in {limit:,} rounds: {settings.algorithm} redraws "
            f"{vertices_named(graph, [hub])}, of degree {degrees[hub]:,}, only once in "
            f"{period:,}. Use the chromatic algorithm, in which hubs get equal turns, "
            "or give max_rounds"
        )


def run_until_mixed(ensemble: Ensemble, settings: Settings) -> Snapshot:
    limit = settings.round_limit(ensemble.model.topology.n)
    checks = {min(FIRST_CHECK << doublings, limit) for doublings in range(limit.bit_length())}
    halves = {round // 2 for round in checks}
    earlier: dict[int, Snapshot] = {}
    doubt, frozen = None, 0
    for round in sorted(checks | halves):
        now = ensemble.advance(round)
        refuse_lost_vertices(ensemble, now)
        if round in checks:
            before = earlier.pop(round // 2)
            doubt = _doubt(ensemble, before, now)
            if doubt is None:
                return now
            was_frozen, frozen = frozen, len(diagnostics.frozen(before.states, now.states))
            if _hopeless(settings, before, now, was_frozen, frozen):
                doubt += f", and at {frozen:,} of the vertices they are frozen"
                break
        if round in halves:
            earlier[round] = now
    raise NotMixed(f"not mixed after {round:,} rounds: {doubt}. {_advice(settings)}")


def _hopeless(
    settings: Settings, before: Snapshot, now: Snapshot, was_frozen: int, frozen: int
) -> bool:
    """Whether, at the present pace, vertices will still be frozen in the last test.

    A limit that the user set is used up, and so is the time in which a fault might heal.
    """
    spent = now.round / settings.round_limit(now.states.shape[1])
    if settings.max_rounds or settings.faults_seen or spent < 1 / 16 or not was_frozen:
        return False
    if spent < 1 / 4:  # so early, only a vertex that would keep its value in most chains counts
        return bool(frozen and diagnostics.frozen(before.states, now.states, one_in=2 / spent))
    rate = max(was_frozen - frozen, 0) / (spent / 2)
    return frozen > rate * max(1 / 2 - spent, 0)


def _movable(model: Model) -> NDArray[np.bool_]:
    return np.array([len(weights.support) > 1 for weights in model.weights])


def refuse_lost_vertices(ensemble: Ensemble, now: Snapshot) -> None:
    graph = ensemble.model.topology
    if lost := [v for v in now.down if graph.labels[v] not in ensemble.network.restarting]:
        raise NotMixed(
            f"not mixed: {vertices_named(graph, lost)} crashed for good by round {now.round:,}, "
            "which also freezes the neighbours. Give the crash a restart, or give rounds to take "
            "the state as it is"
        )


def _doubt(ensemble: Ensemble, earlier: Snapshot, now: Snapshot) -> str | None:
    """The first reason to think that the chains have not mixed."""
    model, given = ensemble.model, ensemble.starts.given
    graph, limit = model.topology, diagnostics.threshold(model.sizes)
    since = f"since round {earlier.round:,}"
    if now.down:
        return f"{vertices_named(graph, now.down)} had not restarted"
    if held := np.flatnonzero(_movable(model) & (now.turns == earlier.turns)).tolist():
        return f"{vertices_named(graph, held)} could not move {since}"
    if infeasible := np.count_nonzero(~model.feasible(now.states)):
        return f"{infeasible:,} of {len(now.states):,} chains are in states of probability zero"
    scores = diagnostics.memory(earlier.states, now.states)
    if scores.max() > limit:
        return f"the chains have not forgotten their values {since}, {_worst(graph, scores, limit)}"
    if (score := diagnostics.joint_memory(earlier.states, now.states)) > limit:
        return f"each chain still resembles itself {since}, by {score:.0f} standard errors"
    if given:
        scores = diagnostics.difference(now.states[:given], now.states[given:])
        if scores.max() > limit:
            return f"the chains from init differ from the others, {_worst(graph, scores, limit)}"
    return None


def _worst(graph: Topology, scores: Floats, limit: float) -> str:
    worst = [v for v in np.argsort(-scores, kind="stable").tolist() if scores[v] > limit]
    return (
        f"worst at {vertices_named(graph, worst)} "
        f"({scores.max():.0f} standard errors; {limit:.1f} would pass)"
    )


def _advice(settings: Settings) -> str:
    other = "" if settings.chain.by_classes else ", the chromatic algorithm"
    milder = ", milder faults" if settings.faults_seen else ""
    return (
        f"Try a larger max_rounds{milder}{other} or weaker interactions, "
        "or give rounds to take unchecked samples"
    )
