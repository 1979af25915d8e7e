"""`mixing`: how many rounds a chain needs, measured with twins on the emulator."""

import math
import secrets
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.models.chains import CHAINS
from vicinal.models.loading import from_spec
from vicinal.models.model import Model, require_model
from vicinal.models.tables import Floats
from vicinal.orchestrator.sampling.ensemble import Ensemble
from vicinal.orchestrator.sampling.launching import Starts, launch_ensemble, require_room
from vicinal.orchestrator.sampling.settings import AUTO, ELIMINATION, Settings
from vicinal.specs import whole
from vicinal.topologies.loading import load

RESOLUTION = 0.02  # long runs are read this share of the elapsed rounds apart


@dataclass(frozen=True)
class Mixing:
    """Rounds until a chain and its twin met, over the trials. None: not within `max_rounds`."""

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
    model: str | Callable[[Any], Model] | Model,
    topologies: Any = None,
    algorithms: Any = ("luby-glauber", "local-metropolis"),
    *,
    trials: int = 64,
    max_rounds: int | None = None,
    activation: float | None = None,
    seed: int | None = None,
    progress: Callable[[int], None] | None = None,
    **network: Any,
) -> list[Mixing]:
    """Measure each algorithm on each topology, a row for each pair.

    A chain starts from all 0 and its twin from all 1, and a trial ends when they meet. `model` is
    a spec such as `hardcore:fugacity=0.5/D`, a function from a topology to a model, or a model,
    which needs no topologies. An algorithm is a chain's name, or your own step. `progress` gets the
    number of finished rows.
    """
    listed = list(algorithms) if isinstance(algorithms, Iterable) else [algorithms]
    seed = secrets.randbits(32) if seed is None else seed
    shared: dict[str, Any] = {"chains": whole("trials", trials, 1), "max_rounds": max_rounds}
    every_settings = [
        Settings(_require_chain(algorithm), **shared, network=network | {"seed": seed})
        for algorithm in ([algorithms] if isinstance(algorithms, str) else listed)
    ]
    if activation is not None and not any(settings.chain.proposes for settings in every_settings):
        raise InputError("activation belongs to local-metropolis, which is not being measured")
    every_settings = [
        replace(settings, activation=activation) if settings.chain.proposes else settings
        for settings in every_settings
    ]
    rows: list[Mixing] = []
    for built in _models(model, topologies):
        graph = built.topology
        for settings in every_settings:
            times = meeting_times(built.folded, settings)
            quartiles = np.quantile(times, [0.5, 0.25, 0.75], method="inverted_cdf")
            rounds = [int(t) if math.isfinite(t) else None for t in quartiles]
            place = built.name, graph.name, graph.n, graph.max_degree
            rows.append(Mixing(*place, settings.name, trials, seed, *rounds))
            if progress:
                progress(len(rows))
    return rows


def _models(model: Any, topologies: Any) -> list[Model]:
    if not (isinstance(model, str) or callable(model)):
        if topologies is not None:
            raise InputError(
                "a model has its own graph; with topologies, give a spec or a function"
            )
        return [require_model(model)]
    if topologies is None:
        raise InputError(f"mixing needs topologies to build the model {model!r} on")
    graphs = map(load, topologies if isinstance(topologies, list | tuple) else [topologies])
    return [
        require_model(from_spec(model, g) if isinstance(model, str) else model(g)) for g in graphs
    ]


def _require_chain(algorithm: Any) -> Any:
    if algorithm in (AUTO, ELIMINATION):
        raise InputError(f"{algorithm} is not a chain; name one, such as luby-glauber")
    if isinstance(algorithm, str) and algorithm in CHAINS and not CHAINS[algorithm].keeps_law:
        raise InputError(
            f"{algorithm} never reaches the model's law; `vicinal exact` gives its bias"
        )
    return algorithm


def meeting_times(model: Model, settings: Settings) -> Floats:
    """Per trial; infinite for those still apart when three quarters have met, or at the limit."""
    trials, limit = settings.chains, settings.round_limit(model.topology)
    settings.chain.require_fit(model)
    require_room(model, settings, trials, twins=True)
    times, round = np.full(trials, np.inf), 0
    with ExitStack() as networks:
        unmet_at = _launch_twins(model, settings, networks)
        while round < limit and np.isinf(times).mean() > 0.25:
            round = min(round + max(1, int(RESOLUTION * round)), limit)
            met = ~unmet_at(round)
            times[met] = np.minimum(times[met], round)
    return times


def _launch_twins(model: Model, settings: Settings, networks: ExitStack) -> Callable[[int], Any]:
    """Gives a function that runs to a round, and tells which pairs are apart then."""
    trials = settings.chains
    # A vertex that may not hold 0 or 1 takes its first or second allowed value.
    low, high = np.array([np.resize(own.support[:2], 2) for own in model.weights]).T[:, None]

    def launch(*starts: Any) -> Ensemble:
        return networks.enter_context(launch_ensemble(model, settings, Starts(trials, *starts)))

    if settings.chain.built_in:
        pairs = launch(low, np.broadcast_to(high, (trials, high.size)))
        return lambda round: pairs.advance(round).unmet
    # The one coupling that any step allows is a second run with the same random numbers.
    one, other = launch(low), launch(high)
    return lambda round: (one.advance(round).states != other.advance(round).states).any(axis=1)
