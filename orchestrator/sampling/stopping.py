"""When chains may stop, and when they may be drawn from again. Otherwise `NotMixed` says why."""

import math
from typing import NamedTuple

import numpy as np

from vicinal.errors import NotMixed
from vicinal.orchestrator.sampling.ensemble import Ensemble
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.orchestrator.sampling.snapshot import Snapshot
from vicinal.wording import counted, vertices_named

FIRST_JUDGEMENT = 1 / 64  # of the limit; no run is called hopeless before
TOO_MANY = 5  # if so many are expected to be left, the chance of none is below 1%
MIN_PATIENCE = 64  # rounds that a draw waits for a vertex that faults hold


class Meeting(NamedTuple):
    now: Snapshot
    met_in: int


class Stopping:
    def __init__(self, ensemble: Ensemble, settings: Settings) -> None:
        self._ensemble, self._settings = ensemble, settings
        self._model, self._graph = ensemble.model, ensemble.model.topology
        self._chains, self._limit = ensemble.chains, settings.round_limit(self._graph)

    def after_proof(self, rounds: int) -> Snapshot:
        now = self._advance(rounds)
        while not self._model.feasible(now.states).all():  # rare, and within the tolerance
            now = self._advance(now.round + self._graph.max_degree + 1)
        return now

    def after_twins_meet(self) -> Meeting:
        """At twice the round in which the last pair met, or later if a chain is not yet fit."""
        last_chance = self._limit // 2
        before = now = self._advance(min(2, last_chance))
        while now.unmet.any():
            if now.round >= last_chance or self._hopeless(before, now):
                raise self._twins_apart(before, now)
            before, now = now, self._advance(min(2 * now.round, last_chance))
        met_in = now.met_in
        if now.round < 2 * met_in:
            now = self._advance(2 * met_in)
        while problem := self._unfit(now):
            if now.round >= self._limit:
                raise self._refusal(now, f"{problem}. {self._advice()}")
            now = self._advance(min(2 * now.round, self._limit))
        return Meeting(now, met_in)

    def next_draw(self, first: Snapshot, previous: Snapshot, thin: int) -> Snapshot:
        """`thin` rounds on; under faults, not before each vertex has had half its usual turns."""
        now = self._advance(due := previous.round + thin)
        if not self._ensemble.network.faults_seen:
            return now
        needed = np.maximum(first.turns * thin // (2 * first.round), 1) * (self._model.choices > 1)
        patience = max(first.round, MIN_PATIENCE)
        while held := np.flatnonzero(now.turns - previous.turns < needed).tolist():
            if now.round >= due + patience:
                raise self._refusal(
                    now,
                    f"faults have held {vertices_named(self._graph, held)} since the draw at round "
                    f"{previous.round:,}, so the next would repeat it there. Take fewer draws "
                    "from more chains, or give rounds to take unchecked samples",
                )
            now = self._advance(now.round + max(thin // 4, 1))
        return now

    def _advance(self, round: int) -> Snapshot:
        now, restarting = self._ensemble.advance(round), self._ensemble.network.restarting
        if lost := [vertex for vertex in now.down if self._graph.labels[vertex] not in restarting]:
            raise self._refusal(
                now,
                f"{vertices_named(self._graph, lost)} crashed for good, which also freezes the "
                "neighbours. Give the crash a restart, or give rounds to take the state as it is",
            )
        return now

    def _hopeless(self, before: Snapshot, now: Snapshot) -> bool:
        """Whether, even at the best pace that chance allows, twins will not all meet in time.

        A limit that the user set is used up, and so is the time in which a fault might heal.
        """
        if self._settings.max_rounds or self._ensemble.network.faults_seen:
            return False
        if now.round < FIRST_JUDGEMENT * self._limit:
            return False
        # In a large model no pair meets for long, while the places where they differ dwindle.
        then, later = before.differences.by_chain, now.differences.by_chain
        pairs, places = np.count_nonzero(later), later.sum()
        met = np.count_nonzero(then) - pairs
        paces = [
            (pairs, 1 + (met + 3 + 3 * math.sqrt(met)) / pairs),
            (places, (then.sum() + 3 + 3 * np.linalg.norm(then - later)) / places),
        ]
        spans_left = (self._limit // 2 - now.round) / (now.round - before.round)
        return all(math.log(left / TOO_MANY) > spans_left * math.log(by) for left, by in paces)

    def _unfit(self, now: Snapshot) -> str | None:
        if now.down:
            return f"{vertices_named(self._graph, now.down)} had not restarted"
        if infeasible := np.count_nonzero(~self._model.feasible(now.states)):
            return f"{infeasible:,} of {self._chains:,} chains are in states of probability zero"
        return None

    def _twins_apart(self, before: Snapshot, now: Snapshot) -> NotMixed:
        apart = now.differences.by_vertex
        worst = np.argsort(-apart, kind="stable")[: np.count_nonzero(apart)].tolist()
        problem = (
            f"{now.unmet.sum():,} of {counted(self._chains, 'pair')} of twins had not met by round "
            f"{now.round:,}, most of all at {vertices_named(self._graph, worst)}"
        )
        if now.round < self._limit // 2:
            problem += f", and at their pace they will not by round {self._limit // 2:,}"
        elif self._settings.max_rounds:
            problem += ", and a run goes on for twice the rounds that they need"
            before, now = now, self._advance(self._limit)
        held = np.flatnonzero((self._model.choices > 1) & (now.turns == before.turns)).tolist()
        if held and self._ensemble.network.faults_seen:
            problem += (
                f"; {vertices_named(self._graph, held)} could not move since round {before.round:,}"
            )
        caveat = "Twins can fail to meet although the chain mixes"
        return self._refusal(now, f"{problem}. {caveat}. {self._advice()}")

    def _refusal(self, now: Snapshot, problem: str) -> NotMixed:
        error = NotMixed(f"not mixed after {counted(now.round, 'round')}: {problem}")
        error.samples = now.states[: self._settings.chains].astype(np.int32)
        error.met = 1 - float(now.unmet.mean()) if self._ensemble.has_twins else None
        return error

    def _advice(self) -> str:
        other = "" if self._settings.chain.by_classes else ", the chromatic algorithm"
        milder = ", milder faults" if self._ensemble.network.faults_seen else ""
        return (
            f"Try a larger max_rounds{milder}{other} or weaker interactions; elimination, if the "
            "model is narrow; or give rounds to take unchecked samples"
        )
