"""Reads a graph file with the reader that its content or its name calls for."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.topologies import positions
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import (
    dimacs,
    edge_table,
    gml,
    graphml,
    matrix_market,
    node_link,
    position_table,
)
from vicinal.topologies.graph import Topology
from vicinal.topologies.tables.table import TextTable
from vicinal.topologies.text import read_text

Reader = Callable[[str, str], Builder]

_BYTES_PER_CHARACTER = 50  # rows of short cells take that much while they are Python objects

_BY_OPENING: dict[str, Reader] = {
    r"%%?matrixmarket": matrix_market.read,
    r"<(\?xml|graphml|!)": graphml.read,
    r'\{\s*"': node_link.read,
    r"((#|creator|version).*\n\s*+)*+graph\s*\[": gml.read,
    r"(c.*\n\s*+)*+p[ \t]+(edges?|col|sp)[ \t]+\d+[ \t]+\d": dimacs.read,
}
_BY_EXTENSION: dict[str, Reader] = {
    ".mtx": matrix_market.read,
    ".graphml": graphml.read,
    ".xml": graphml.read,
    ".json": node_link.read,
    ".gml": gml.read,
    **dict.fromkeys([".col", ".clq", ".dimacs"], dimacs.read),
}
_NOT_READ = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "a spreadsheet; save it as CSV UTF-8"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".bz2", ".xz"], "an archive; unpack it"),
    **dict.fromkeys(
        [".gexf", ".dot", ".gv", ".net", ".adjlist", ".graph", ".g6"],
        "in a format that is not read here; convert it to GraphML or to a list of edges",
    ),
    ".uai": "a model; `vicinal sample` and `vicinal.models.read_uai` read it",
}


def extension(path: str | os.PathLike[str]) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_graph(path: str | os.PathLike[str], expect_positions: bool = False) -> Topology:
    """`expect_positions` says that a radius or a radio is given, which can join positions."""
    if extension(path) in _NOT_READ:
        raise InputError(f"{path} is {_NOT_READ[extension(path)]}")
    return parse_graph(read_text(path), os.fspath(path), expect_positions)


def parse_graph(text: str, path: str, expect_positions: bool = False) -> Topology:
    require_memory(f"reading {path}", _BYTES_PER_CHARACTER * len(text))
    reader = _reader(text, path)
    try:
        builder = reader(text, path) if reader else _read_table(text, path, expect_positions)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    if not builder.numbers:
        raise InputError(f"{path} has no vertices")
    graph = builder.build(Path(path).name)
    for attrs in graph.attrs.values():
        positions.complete(attrs)
    return graph


def _reader(text: str, path: str) -> Reader | None:
    start = text[:100_000].lstrip()
    for opening, reader in _BY_OPENING.items():
        if re.match(opening, start, re.IGNORECASE):
            return reader
    return _BY_EXTENSION.get(extension(path))


def _read_table(text: str, path: str, expect_positions: bool) -> Builder:
    table = TextTable(text, path)
    if {"source", "target"} <= table.roles.keys():
        return edge_table.read(table)
    if expect_positions:
        return position_table.read(table)
    if position_table.has_position_header(table):
        raise InputError(f"{path} holds positions: give --radius or --radio to join them")
    return edge_table.read(table)
