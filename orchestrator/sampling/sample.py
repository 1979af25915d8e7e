"""`sample`: run chains of a model on its own graph, and stop when they can be trusted."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.errors import NotMixed
from vicinal.models.model import Model, require_model
from vicinal.models.reachability import find_obstacle
from vicinal.models.tables import Integers
from vicinal.orchestrator.records.folder import WRITE_ERRORS, not_saved, require_free
from vicinal.orchestrator.sampling.ensemble import (
    Ensemble,
    Progress,
    Snapshot,
    Starts,
    launch_ensemble,
    require_room,
)
from vicinal.orchestrator.sampling.result import Samples
from vicinal.orchestrator.sampling.settings import Settings, checked_init
from vicinal.orchestrator.sampling.stopping import (
    Proof,
    prove,
    refuse_hubs,
    refuse_lost_vertices,
    run_until_mixed,
    starts_for_checking,
)
from vicinal.orchestrator.sampling.storage import allocate_draws, save_samples
from vicinal.wording import vertices_named


def sample(
    model: Model,
    algorithm: str = "luby-glauber",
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
    """Draw independent samples of a model, one from each chain, with a node at every vertex.

    `algorithm` is `luby-glauber`, `local-metropolis` (lazy with `activation`), `glauber`,
    `chromatic` or `hogwild`. With `rounds` the chains take exactly so many steps. Otherwise they
    run until proved to be within `tolerance` of the law or checked to have mixed, and `NotMixed`
    is raised if neither happens within `max_rounds`. `init` is one state, or one for each chain.
    `draws` above 1 takes further samples, `thin` rounds apart. `out` is a new folder for the
    result. `seed`, `mode`, `workers`, `links`, `faults` and the like are as for `run`.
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
    chains = settings.chains
    require_room(require_model(model), settings.chain, chains)
    settings = settings.on(model)
    if out is not None:
        require_free(out)
    if init is not None:
        init = checked_init(model, init, chains)
    draws = allocate_draws(chains, settings.draws, model.topology.n, out)
    folded = model.folded
    proof = _proof(folded, settings, init)
    obstacle = None if proof else find_obstacle(folded)
    starts = Starts(None, 0, chains) if init is None else Starts(init, chains, 0)
    if settings.rounds is None and not proof:
        if obstacle:
            raise NotMixed(
                f"the chains cannot be shown to mix: {obstacle}. Allow more values or loosen the "
                "constraints, or give rounds to take unchecked samples"
            )
        refuse_hubs(folded, settings)
        starts = starts_for_checking(chains, init)
        require_room(model, settings.chain, starts.chains)

    with launch_ensemble(folded, settings, starts, progress) as ensemble:
        first, verdict, reason = _burn_in(ensemble, settings, proof)
        # By default draws are as far apart as it took the chains to forget.
        thin = settings.thin or max(first.round // (2 if verdict == "checked" else 1), 1)
        draws[:, 0] = first.states[:chains]
        for draw in range(1, settings.draws):
            draws[:, draw] = ensemble.advance(first.round + draw * thin).states[:chains]
        run = ensemble.network.stop()

    result = Samples(
        model=model,
        settings=settings,
        init=init,
        samples=draws if settings.draws > 1 else draws[:, 0],
        rounds=first.round,
        thin=thin,
        verdict=verdict,
        reason=reason,
        coins=run.coins,
        stats=run.stats | {"chains_run": starts.chains},
        seed=run.seed,
    )
    if out is not None:
        try:
            result.folder = save_samples(out, result)
        except WRITE_ERRORS as error:
            raise not_saved(out, error, result) from None
    return result


def _proof(model: Model, settings: Settings, init: Integers | None) -> Proof | None:
    if settings.rounds is not None or settings.faults_seen:
        return None
    if init is not None:
        # Influences say nothing about values that the weights rule out.
        for weights, values in zip(model.weights, init.T, strict=True):
            if weights.logs[values].min() == -np.inf:
                return None
    proof = prove(model, settings.algorithm, settings.tolerance)
    return proof if proof and proof.rounds <= settings.round_limit(model.topology.n) else None


def _burn_in(
    ensemble: Ensemble, settings: Settings, proof: Proof | None
) -> tuple[Snapshot, str, str]:
    """The first draw, the verdict, and the verdict in words."""
    if settings.rounds is not None:
        now = ensemble.advance(settings.rounds)
        reason = "the number of rounds was given, and nothing tested that it is enough"
        if settings.bias:
            reason = f"{settings.bias} does not converge to the model's law"
        if now.down:
            crashed = vertices_named(ensemble.model.topology, now.down)
            reason += f"; for the crashed {crashed} it shows the last values held"
        return now, "unchecked", reason
    if proof:
        now = ensemble.advance(proof.rounds)
        refuse_lost_vertices(ensemble, now)
        while not ensemble.model.feasible(now.states).all():  # rare, and within the tolerance
            now = ensemble.advance(now.round + ensemble.model.topology.max_degree + 1)
            refuse_lost_vertices(ensemble, now)
        reason = (
            f"Dobrushin's condition holds (α = {proof.influence:.3g}), so each sample is within "
            f"{settings.tolerance:g} of the model's law"
        )
        return now, "proved", reason
    now = run_until_mixed(ensemble, settings)
    reason = (
        f"every feasible state can be reached, and {len(now.states):,} chains forgot their "
        "dispersed starts (strong evidence, not a proof)"
    )
    return now, "checked", reason
