"""What a run was given, as sendable values: enough to give it again."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal import faults
from vicinal.orchestrator.records.references import can_revive, describe, sendable

if TYPE_CHECKING:
    from vicinal.orchestrator.network import Action, Network

Recipe = dict[str, Any]

PLACEMENT = ("mode", "workers", "links")
_PLAIN_OPTIONS = ("seed", "rounds", "on_failure", "max_message_bytes", "trace", *PLACEMENT)


def recipe_of(network: "Network", folder: Path) -> Recipe:
    options, topology = network.options, network.topology
    readings = _readings(options.readings)
    params = {name: value for name, value in options.params.items() if sendable(value)}
    lacking = {
        "readings": not sendable(readings),
        "topology": not sendable([topology.attrs, topology.edge_attrs]),
    }
    return {
        "options": {name: getattr(options, name) for name in _PLAIN_OPTIONS}
        | {
            "round_timeout": float(options.round_timeout),
            "energy": options.energy and {k: float(v) for k, v in asdict(options.energy).items()},
        },
        "programs": [describe(program, folder) for program, _ in network.job],
        "assigned": network.assigned,
        "params": params,
        "readings": None if lacking["readings"] else readings,
        "faults": [stored_fault(fault, folder) for fault in network.faults],
        "invariants": [describe(invariant, folder) for invariant in options.invariants],
        "unsendable_params": [name for name in options.params if name not in params],
        "unsendable_options": [name for name, lacks in lacking.items() if lacks],
        "numpy": np.__version__,
    }


def not_stored(recipe: Recipe) -> list[str]:
    """What a replay has to be given again."""
    tampers = [fault for fault in recipe["faults"] if "fn" in fault]
    return [
        *(f"program {p['name']}" for p in recipe["programs"] if not can_revive(p)),
        *(f"parameter {name}" for name in recipe["unsendable_params"]),
        *(f"fault {fault['name']}" for fault in tampers if not can_revive(fault["fn"])),
        *(f"invariant {i['name']}" for i in recipe["invariants"] if not can_revive(i)),
        *recipe["unsendable_options"],
    ]


def stored_fault(fault: faults.Fault, folder: Path) -> dict[str, Any]:
    arguments = fault.arguments
    stored = {"name": str(fault), "kind": fault.kind, "arguments": arguments}
    if "fn" in arguments:
        stored["fn"] = describe(arguments.pop("fn"), folder)
    return stored


def stored_action(action: "Action", folder: Path) -> list[Any]:
    match action.verb, action.arguments:
        case "inject", [fault]:
            return [action.verb, [stored_fault(fault, folder)]]
        case "heal", [handle]:
            return [action.verb, [handle and handle.name]]
        case "crash" | "restart" | "tell", [np.generic() as vertex, *rest]:
            return [action.verb, [vertex.item(), *rest]]
    return [action.verb, list(action.arguments)]


def _readings(readings: Any) -> dict[Any, dict[int, Any]] | None:
    if readings is None:
        return None
    if isinstance(readings, Mapping):
        return {vertex: dict(values) for vertex, values in readings.items()}
    from vicinal.topologies.readings import read_readings

    return read_readings(readings)
