"""`mixing`: how many rounds a chain needs, measured by coupling two runs on the emulator."""

import math
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.models.chains import chain_named
from vicinal.models.loading import from_spec
from vicinal.models.model import Model, require_model
from vicinal.models.tables import Floats
from vicinal.orchestrator.sampling.ensemble import Starts, launch_ensemble, require_room
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.specs import whole
from vicinal.topologies.loading import load

RESOLUTION = 0.02  # long runs are read this share of the elapsed rounds apart


@dataclass(frozen=True)
class Mixing:
    """Rounds until the two copies met, over the trials. None: not within `max_rounds`."""

    model: str
    topology: str
    n: int
    max_degree: int
    algorithm: str
    trials: int
    seed: int
    median: int | None
    lower_quartile: int | None
    upper_quartile: int | None


def mixing(
    model: str | Callable[[Any], Model],
    topologies: Any,
    algorithms: str | Iterable[str] = ("luby-glauber", "local-metropolis"),
    *,
    trials: int = 64,
    max_rounds: int | None = None,
    activation: float | None = None,
    seed: int | None = None,
    progress: Callable[[int], None] | None = None,
    **network: Any,
) -> list[Mixing]:
    """Measure each algorithm on each topology, a row for each pair.

    One copy of a chain starts from all 0 and one from all 1, under the same randomness; a trial
    ends when they meet. `model` is a spec such as `hardcore:fugacity=0.5/D`, or a function from a
    topology to a model. `progress` gets the number of finished rows.
    """
    chains = list(map(chain_named, [algorithms] if isinstance(algorithms, str) else algorithms))
    for name in (chain.name for chain in chains if not chain.keeps_law):
        raise InputError(f"{name} never reaches the model's law; `vicinal exact` gives its bias")
    if activation is not None and not any(chain.proposes for chain in chains):
        raise InputError("activation belongs to local-metropolis, which is not being measured")
    seed = secrets.randbits(32) if seed is None else seed
    every_settings = [
        Settings(
            chain.name,
            whole("trials", trials, 1),
            max_rounds=max_rounds,
            activation=activation if chain.proposes else None,
            network=network | {"seed": seed},
        )
        for chain in chains
    ]
    graphs = map(load, topologies if isinstance(topologies, list | tuple) else [topologies])
    models = [from_spec(model, g) if isinstance(model, str) else model(g) for g in graphs]
    rows: list[Mixing] = []
    for built in map(require_model, models):
        graph = built.topology
        for settings in every_settings:
            times = meeting_times(built.folded, settings)
            quartiles = np.quantile(times, [0.5, 0.25, 0.75], method="inverted_cdf")
            rounds = [int(t) if math.isfinite(t) else None for t in quartiles]
            place = built.name, graph.name, graph.n, graph.max_degree
            rows.append(Mixing(*place, settings.algorithm, trials, seed, *rounds))
            if progress:
                progress(len(rows))
    return rows


def meeting_times(model: Model, settings: Settings) -> Floats:
    """Per trial; infinite for those still apart when three quarters have met, or at the limit."""
    trials, limit = settings.chains, settings.round_limit(model.topology.n)
    require_room(model, settings.chain, 2 * trials)
    # A vertex that may not hold 0 or 1 takes its first or second allowed value.
    firsts = np.array([np.resize(weights.support[:2], 2) for weights in model.weights]).T
    low, high = (Starts(state[None].astype(np.uint16), trials, 0) for state in firsts)
    times = np.full(trials, np.inf)
    with (
        launch_ensemble(model, settings, low) as one,
        launch_ensemble(model, settings, high) as other,
    ):
        round = 0
        while round < limit and np.isinf(times).mean() > 0.25:
            round = min(round + max(1, int(RESOLUTION * round)), limit)
            met = (one.advance(round).states == other.advance(round).states).all(axis=1)
            times[met] = np.minimum(times[met], round)
    return times
