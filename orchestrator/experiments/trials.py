"""Turns a point into something that can be run with a seed, checking it as a launch would."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from vicinal import faults
from vicinal.errors import InputError
from vicinal.orchestrator.api import run
from vicinal.orchestrator.deploy.host_graphs import Dealer
from vicinal.orchestrator.deploy.placement import place
from vicinal.orchestrator.experiments import keys
from vicinal.orchestrator.experiments.experiment import Point
from vicinal.orchestrator.experiments.sources import Sources
from vicinal.orchestrator.rounds.fault_plan import FaultPlan
from vicinal.orchestrator.spec import RunSpec
from vicinal.topologies.graph import FIRST_REVISION
from vicinal.topologies.loading import is_file, load
from vicinal.topologies.text import extension

_Planned = tuple[RunSpec, list[str], Callable[[int], Any]]  # and the hashes of its files


@dataclass(frozen=True)
class Trial:
    point: Point
    identity: str  # changes with anything that could change a result
    run: Callable[[int], Any]
    read: str  # how its files were read, if it has any


class Planner:
    """Keeps only the latest graphs and models, since a sweep's may not all fit in memory."""

    def __init__(self, sources: Sources, shared_identity: list[Any]) -> None:
        self._sources = sources
        self._shared = [version("vicinal"), version("numpy"), *shared_identity]
        self._graph = lru_cache(maxsize=2, typed=True)(load)
        self._model = lru_cache(maxsize=2, typed=True)(_load_model)

    def plan(self, point: Point, metrics_see_columns: bool) -> Trial:
        for key, value in point.settings.items():
            keys.require_kind(key, value, keys.SETTINGS[key])
        options = dict(point.settings)
        options["faults"] = faults.parse_plan(options.get("faults", []))
        if "topology" in options:
            options["topology"] = self._sources.path_or_spec(options["topology"])
        has_file = "topology" in options and is_file(options["topology"])
        if "topology" in options and not has_file:  # they are for the grid's other topologies
            options |= {"columns": None, "format": None}
        if "program" in options:
            spec, hashes, start = self._program(options | {"params": point.params})
        elif "model" in options:
            spec, hashes, start = self._sampling(options)
        else:
            raise InputError("the program or model is empty")
        _check_fit(spec)
        if spec.topology.revision > FIRST_REVISION:  # its files once gave another result
            hashes.append(f"readers {spec.topology.revision}")
        seen = point.columns if metrics_see_columns else None
        facts = json.dumps(
            [self._shared, _spelled_out(point, spec), point.params, hashes, seen], sort_keys=True
        )
        was_read = has_file or "readings" in options or "topology" not in options
        identity = hashlib.sha256(facts.encode()).hexdigest()
        return Trial(point, identity, start, spec.topology.account if was_read else "")

    def _program(self, options: dict[str, Any]) -> _Planned:
        if "topology" not in options:
            raise InputError('a program needs a topology, such as topology = "torus:8x8"')
        source = options.pop("topology"), *_take_loading(options)
        if "readings" in options:
            options["readings"] = self._sources.path(options["readings"])
        program, code = self._sources.function(options.pop("program"))
        hashes = code + self._sources.hashes([source[0], options.get("readings", "")])
        spec = RunSpec(self._graph(*source), program, options)
        return spec, hashes, lambda seed: run(self._graph(*source), program, **options, seed=seed)

    def _sampling(self, options: dict[str, Any]) -> _Planned:
        from vicinal.orchestrator.sampling.launching import require_room
        from vicinal.orchestrator.sampling.sample import sample
        from vicinal.orchestrator.sampling.settings import (
            BLOCK,
            NETWORK_OPTIONS,
            Settings,
            checked_init,
        )

        spec, where = options.pop("model"), options.pop("topology", None)
        is_whole = extension(spec) in (".uai", ".cnf", ".coo", ".qubo")
        if is_whole == (where is not None):
            need = "is a whole model, and takes no" if is_whole else "needs a"
            raise InputError(f"the model {spec} {need} topology")
        where, spec = (self._sources.path(spec), None) if is_whole else (where, spec)
        evidence = options.pop("evidence", None)
        evidence = evidence and self._sources.path_or_spec(evidence, signs="=")
        hashes = self._sources.hashes([where, evidence or f"{where.removesuffix('.gz')}.evid"])
        source = where, spec, evidence, *_take_loading(options)
        model = self._model(*source)
        if ":" in options.get("algorithm", ""):
            options["algorithm"], code = self._sources.function(options["algorithm"])
            hashes += code

        network = {key: value for key, value in options.items() if key in NETWORK_OPTIONS}
        own = {key: value for key, value in options.items() if key not in (*network, "init")}
        settings = Settings(**own, network=network)
        settings.require_sampling(options.get("init"))
        if settings.chain.built_in:  # `auto` may run no network
            require_room(model, settings, settings.chains)
        if "init" in options:
            checked_init(model, options["init"], settings.chains)
        as_a_run = network | {"mode": None} if network.get("mode") == BLOCK else network
        checked = RunSpec(model.topology, "flood", as_a_run)  # any program will do
        return checked, hashes, lambda seed: sample(self._model(*source), **options, seed=seed)


def _take_loading(options: dict[str, Any]) -> list[Any]:
    """These go to the graph, which is loaded once; the radio `none` stays with the run."""
    stays = "radio" if faults.radio_switch(options.get("radio")) else None
    return [None if key == stays else options.pop(key, None) for key in keys.LOADING]


def _spelled_out(point: Point, spec: RunSpec) -> dict[str, Any]:
    """The settings as a journal knows them, where a radio that no setting asks for is off.

    That is how journals of format 1 were written, so their cells keep their meaning.
    """
    settings = dict(point.settings)
    if faults.radio_switch(settings.get("radio")):
        del settings["radio"]
    elif spec.radio_is_on and not point.asks_for_radio:
        settings["radio"] = True
    return settings


def _load_model(source: str, spec: str | None, evidence: Any, *loading: Any) -> Any:
    from vicinal.models.loading import load_model

    options = dict(zip(keys.LOADING, loading, strict=True))
    return load_model(source, spec, evidence=evidence, **options)


def _check_fit(spec: RunSpec) -> None:
    """That the machine can hold the graph, and that readings and faults name its vertices."""
    placement = place(spec.topology, spec.options)
    keys = Dealer(placement, spec).keys
    plan = FaultPlan(spec.topology, keys, spec.options.seed, not placement.in_process)
    for fault in spec.faults:
        plan.add(fault, 0)
