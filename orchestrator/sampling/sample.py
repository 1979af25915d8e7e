"""`sample`: draw from a model's law, by elimination or with chains on its own graph."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from vicinal.draws import digest
from vicinal.models.elimination.buckets import Elimination
from vicinal.models.model import Model, require_model
from vicinal.models.tables import Integers
from vicinal.orchestrator.records.folder import WRITE_ERRORS, not_saved, require_free
from vicinal.orchestrator.results.coins import EdgeCoins
from vicinal.orchestrator.results.counters import Counters
from vicinal.orchestrator.sampling import twins
from vicinal.orchestrator.sampling.ensemble import Ensemble, Progress
from vicinal.orchestrator.sampling.launching import Starts, launch_ensemble, require_room
from vicinal.orchestrator.sampling.method import Method, choose
from vicinal.orchestrator.sampling.result import Samples
from vicinal.orchestrator.sampling.settings import AUTO, Settings, checked_init
from vicinal.orchestrator.sampling.snapshot import Snapshot
from vicinal.orchestrator.sampling.stopping import Stopping
from vicinal.orchestrator.sampling.storage import allocate_draws, save_samples
from vicinal.orchestrator.sampling.tallies import count_coins
from vicinal.wording import counted, vertices_named


def sample(
    model: Model,
    algorithm: Any = AUTO,
    *,
    chains: int = 1000,
    rounds: int | None = None,
    max_rounds: int | None = None,
    tolerance: float = 1e-3,
    init: Any = None,
    activation: float | None = None,
    on_missing: str = "keep",
    draws: int = 1,
    thin: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **network: Any,
) -> Samples:
    """Draw independent samples of a model, one from each chain.

    `algorithm` is `luby-glauber`, `local-metropolis` (lazy with `activation`), `glauber`,
    `chromatic`, `hogwild` or your own `async def step(site)`, each with a node at every vertex; or
    `elimination`, which is exact and runs no network; or `auto`, which picks among them.

    With `rounds` the chains take exactly so many steps. Otherwise they
    run until proved to be within `tolerance` of the law or checked to have mixed, and `NotMixed`
    is raised if neither happens within `max_rounds`. `init` is one state, or one for each chain.
    `draws` above 1 takes further samples, `thin` rounds apart. `out` is a new folder for the
    result. `seed`, `mode`, `workers`, `links`, `faults` and the like are as for `run`, and
    `mode` may also be `block`, the default beyond 128 vertices.
    """
    settings = Settings(
        algorithm,
        chains,
        rounds,
        max_rounds,
        tolerance,
        activation,
        on_missing,
        draws,
        thin,
        network,
    )
    return sample_with(model, settings, init, None if out is None else Path(out), progress)


def sample_with(
    model: Model,
    settings: Settings,
    init: Any = None,
    out: Path | None = None,
    progress: Progress | None = None,
) -> Samples:
    require_model(model)
    settings.require_sampling(init)
    if settings.networked:
        settings = settings.on(model)
    if out is not None:
        require_free(out)
    if init is not None:
        init = checked_init(model, init, settings.chains)
    method = choose(model.folded, settings, init)
    settings, chains = method.settings, settings.chains
    if method.has_twins:
        chains = twins.pair_count(model, chains)
    if settings.networked:
        require_room(model.folded, settings, chains, method.has_twins)
    draws = allocate_draws(settings.chains, settings.draws, model.topology.n, out)
    if settings.networked:
        starts = Starts(chains, init, _twin_starts(model.folded, method, chains))
        with launch_ensemble(model.folded, settings, starts, progress) as ensemble:
            facts = _run_chains(ensemble, method, draws)
    else:
        facts = _eliminate(model.folded, method, draws)
    samples = draws if settings.draws > 1 else draws[:, 0]
    result = Samples(model, settings, init, samples, seed=settings.seed, **facts._asdict())
    result.stats["chains_run"] = chains
    if out is not None:
        try:
            result.folder = save_samples(out, result)
        except WRITE_ERRORS as error:
            raise not_saved(out, error, result) from None
    return result


class _Facts(NamedTuple):
    rounds: int
    thin: int
    verdict: str
    reason: str
    coins: EdgeCoins
    stats: dict[str, Any]


def _eliminate(model: Model, method: Method, draws: Integers) -> _Facts:
    started, graph = time.perf_counter(), model.topology
    elimination = Elimination(model, method.order or [])
    for draw in range(draws.shape[1]):
        elimination.draw(draws[:, draw], digest(method.settings.seed, "elimination", draw))
    stats = {
        "rounds": 0,
        **Counters(graph).total,
        "faults": {},
        "vertices": graph.n,
        "edges": graph.edge_count,
        "mode": "none",
        "workers": 0,
        "links": "none",
        "tcp_connections": 0,
        "launch_s": 0.0,
        "run_s": time.perf_counter() - started,
    }
    reason = "drawn by elimination, so the samples follow the model's law; no network ran"
    return _Facts(0, 0, "exact", reason, EdgeCoins(), stats)


def _twin_starts(model: Model, method: Method, pairs: int) -> Integers | None:
    if not method.has_twins:
        return None
    if method.order is None:
        return twins.dispersed_starts(model, pairs, method.settings.seed)
    return twins.exact_starts(model, method.order, pairs, method.settings.seed)


def _run_chains(ensemble: Ensemble, method: Method, draws: Integers) -> _Facts:
    settings = method.settings
    stopping = Stopping(ensemble, settings)
    if settings.rounds is not None:
        first = ensemble.advance(forgetting := settings.rounds)
        verdict, reason = "unchecked", _why_unchecked(ensemble.model, settings, first)
    elif method.proof:
        first = stopping.after_proof(forgetting := method.proof.rounds(settings.tolerance))
        within = f"each sample is within {settings.tolerance:g} of the model's law"
        verdict, reason = "proved", f"{method.proof.condition}, so {within}"
    else:
        first, forgetting = stopping.after_twins_meet()
        verdict, reason = "checked", _why_checked(method, ensemble.chains, forgetting)
    now, thin = first, settings.thin or max(forgetting, 1)
    for draw in range(settings.draws):
        if draw and settings.rounds is None:
            now = stopping.next_draw(first, now, thin)
        elif draw:
            now = ensemble.advance(now.round + thin)
        draws[:, draw] = now.states[: settings.chains]
    if waited := now.round - first.round - (settings.draws - 1) * thin:
        reason += f"; later draws waited {counted(waited, 'round')} for vertices that faults held"
    must_agree, run = not ensemble.network.faults_seen, ensemble.stop()
    coins = count_coins(ensemble.model, now, must_agree) if settings.chain.proposes else run.coins
    return _Facts(first.round, thin, verdict, reason, coins, run.stats)


def _why_unchecked(model: Model, settings: Settings, now: Snapshot) -> str:
    reason = "the number of rounds was given, and nothing tested that it is enough"
    if settings.bias:
        reason = f"{settings.bias} does not converge to the model's law"
    if now.down:
        crashed = vertices_named(model.topology, now.down)
        reason += f"; for the crashed {crashed} it shows the last values held"
    return reason


def _why_checked(method: Method, pairs: int, met_in: int) -> str:
    met = f"all {pairs:,} chains met their twins by round {met_in:,}"
    if method.order is not None:
        return (
            f"{met}. The twins started from exact samples, so the distance to the model's law is "
            f"below about {3 / pairs:.2g}"
        )
    return (
        f"{met}, and single moves connect the feasible states. The twins started far apart: "
        "strong evidence, but blind to a mode that none of their starts reaches"
    )
