"""run.json of a program's run: for people and other tools. Exact values are in other files."""

from collections.abc import Mapping
from typing import Any

from vicinal.errors import RunFailed
from vicinal.orchestrator.records.recipe import Recipe, not_stored
from vicinal.orchestrator.results.run import Run
from vicinal.topologies.graph import Topology
from vicinal.transport.codec import encoder

_LARGEST_SHOWN = 16_384  # bytes of one result or parameter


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
    return {
        key: value if (size := len(encode(value))) <= _LARGEST_SHOWN else f"<{size:,} bytes>"
        for key, value in values.items()
    }
