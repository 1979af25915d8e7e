"""Vertex labels as typed on a command line."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vicinal import specs
from vicinal.errors import InputError

if TYPE_CHECKING:
    from vicinal.topologies.graph import Topology


def typed_label(topology: "Topology", text: str | None) -> Any:
    """Whichever the graph has of the number, the text, and a literal such as `(0, 1)`."""
    if text is None:
        return None
    readings = [specs.label(text), text]
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        readings.append(ast.literal_eval(text))
    for label in readings:
        with suppress(InputError):
            return topology.labels[topology.number(label)]
    return readings[0]  # whoever looks it up says that there is no such vertex


def stored_label(run: Path, text: str | None) -> Any:
    """`typed_label` in a run folder's graph."""
    from vicinal.orchestrator.records.folder import load_topology, read_manifest

    if text is None:
        return None
    read_manifest(run)  # it has the better message for what is no run folder
    return typed_label(load_topology(run), text)
