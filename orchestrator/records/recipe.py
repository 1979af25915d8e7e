"""What a run was given, as sendable values; and run.json, which shows it to people and tools."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from vicinal import faults
from vicinal.errors import RunFailed
from vicinal.orchestrator.actions import Action
from vicinal.orchestrator.records.references import can_restore, describe, sendable
from vicinal.orchestrator.results.run import Run
from vicinal.orchestrator.spec import RunSpec
from vicinal.plain import named_parts
from vicinal.topologies.graph import Topology
from vicinal.transport.codec import encoder

Recipe = dict[str, Any]

PLACEMENT = ("mode", "workers", "links")
_PLAIN_OPTIONS = (
    *("seed", "rounds", "round_s", "on_failure", "max_message_bytes", "trace", "allow_shared"),
    *PLACEMENT,
)
_LARGEST_SHOWN = 16_384  # bytes of one result or parameter
_DEEPEST_SHOWN = 100  # levels; readers of JSON, Python's too, refuse much more


def recipe_of(spec: RunSpec, folder: Path) -> Recipe:
    options, topology, readings = spec.options, spec.topology, spec.readings
    params = {name: value for name, value in options.params.items() if sendable(value)}
    lacking = {
        "readings": not sendable(readings),
        "topology": not sendable([topology.attrs, topology.edge_attrs]),
    }
    return {
        "options": {name: getattr(options, name) for name in _PLAIN_OPTIONS}
        | {
            "radio": faults.radio_switch(options.radio),
            "round_timeout": float(options.round_timeout),
            "energy": options.energy and {k: float(v) for k, v in asdict(options.energy).items()},
        },
        "programs": [describe(program, folder) for program, _ in spec.job],
        "assigned": spec.assigned,
        "params": params,
        "readings": None if lacking["readings"] else readings,
        "faults": [stored_fault(fault, folder) for fault in spec.faults],
        "invariants": [describe(invariant, folder) for invariant in options.invariants],
        "unsendable_params": [name for name in options.params if name not in params],
        "unsendable_options": [name for name, lacks in lacking.items() if lacks],
        "numpy": np.__version__,
    }


def not_stored(recipe: Recipe) -> list[str]:
    """What a replay has to be given again."""
    tampers = [fault for fault in recipe["faults"] if "fn" in fault]
    return [
        *(f"program {p['name']}" for p in recipe["programs"] if not can_restore(p)),
        *(f"parameter {name}" for name in recipe["unsendable_params"]),
        *(f"fault {fault['name']}" for fault in tampers if not can_restore(fault["fn"])),
        *(f"invariant {i['name']}" for i in recipe["invariants"] if not can_restore(i)),
        *recipe["unsendable_options"],
    ]


def stored_fault(fault: faults.Fault, folder: Path) -> dict[str, Any]:
    arguments = fault.arguments
    stored = {"name": str(fault), "kind": fault.kind, "arguments": arguments}
    if "fn" in arguments:
        stored["fn"] = describe(arguments.pop("fn"), folder)
    return stored


def stored_action(action: Action, folder: Path) -> list[Any]:
    match action.verb, action.arguments:
        case "inject", [fault]:
            return [action.verb, [stored_fault(fault, folder)]]
        case "heal", [handle]:
            return [action.verb, [handle and handle.name]]
        case "crash" | "restart" | "tell", [np.generic() as vertex, *rest]:
            return [action.verb, [vertex.item(), *rest]]
    return [action.verb, list(action.arguments)]


def ending_of(error: BaseException | None) -> dict[str, Any]:
    if error is None:
        return {"status": "done", "error": None}
    if not isinstance(error, Exception) and not hasattr(error, "pytrace"):  # pytest.fail has it
        return {"status": "interrupted", "error": None}
    told = {"type": type(error).__name__, "message": str(error)}
    if isinstance(error, RunFailed):
        told |= {"vertex": error.vertex, "round": error.round}  # type: ignore[dict-item]
    return {"status": "failed", "error": told}


def opening_manifest(recipe: Recipe, topology: Topology) -> dict[str, Any]:
    return {
        "kind": "program",
        "status": "running",
        "topology": topology.name,
        "vertices": topology.n,
        "edges": topology.edge_count,
        "seed": recipe["options"]["seed"],
        "programs": recipe["programs"],
        "params": _abridged(recipe["params"]),
        "faults": [fault["name"] for fault in recipe["faults"]],
        "options": recipe["options"],
        "not_stored": not_stored(recipe),
        "numpy": recipe["numpy"],
    }


def outcome_manifest(run: Run) -> dict[str, Any]:
    summary = run.as_dict()
    del summary["out"], summary["results"]
    return summary | {"results": _abridged(run.results)}


def _abridged(values: Mapping[Any, Any]) -> dict[Any, Any]:
    encode = encoder()

    def shown(value: Any) -> Any:
        size = len(encode(value))
        fits = size <= _DEEPEST_SHOWN or (size <= _LARGEST_SHOWN and _is_shallow(value))
        return value if fits else f"<{size:,} bytes>"

    return {key: shown(value) for key, value in values.items()}


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST_SHOWN):
        level = [named_parts(item) or item for item in level]
        nested = [item for item in level if isinstance(item, dict | list | tuple | set | frozenset)]
        level = [x for item in nested for x in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return True
    return False
