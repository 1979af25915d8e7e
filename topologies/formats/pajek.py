"""Pajek networks.

Not through `nx.read_pajek`, which takes a second section's heading for an edge, merges vertices
that share a label, and fails where vertices are not listed.
"""

import re
from typing import Any

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies import positions
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import numbered
from vicinal.topologies.tables import cells
from vicinal.wording import quoted

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SECTIONS = ("*network", "*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")


def read(text: str, path: str) -> Builder:
    by_number = Builder()
    attrs: dict[int, dict[str, Any]] = {}
    edges: list[tuple[int, int, dict[str, Any]]] = []
    section, row, directed = "", 0, False
    with numbered.lines_of_words(text, path, comment="%", split=_words) as lines:
        for words in lines:
            if words[0].startswith("*"):
                section, row = words[0].lower(), 0
                directed |= section.startswith("*arcs")
                if section not in _SECTIONS:
                    raise InputError(f"{quoted(words[0])} is not read; delete that section")
                if section == "*vertices":
                    numbered.declare_vertices(by_number, numbered.natural("".join(words[1:2])))
            elif section == "*vertices":
                attrs[numbered.vertex(words[0], by_number)] = _vertex(words[1:])
            elif section in _SECTIONS[2:]:
                row += 1
                edges += _edges(section, words, row, by_number)
            else:
                raise InputError("expected '*Vertices COUNT' before anything else")
    return _named(list(by_number.numbers), attrs, edges, directed)


def _words(line: str) -> list[str]:
    return [in_quotes or word for in_quotes, word in _WORD.findall(line)]


def _vertex(words: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"label": words[0]} if words else {}
    for size in (3, 2):
        if len(point := words[1 : 1 + size]) == size and all(map(cells.is_number, point)):
            return found | positions.attributes([cells.number(x, "a coordinate") for x in point])
    return found


def _edges(
    section: str, words: list[str], row: int, builder: Builder
) -> list[tuple[int, int, dict[str, Any]]]:
    if section == "*matrix":
        if not row <= len(builder.numbers) == len(words):
            raise InputError(f"expected a matrix of {len(builder.numbers)} rows and columns")
        weights = enumerate((cells.number(word, "an entry") for word in words), start=1)
        return [(row, v, {"weight": weight}) for v, weight in weights if weight]
    u = numbered.vertex(words[0], builder)
    if section.endswith("list"):
        return [(u, numbered.vertex(word, builder), {}) for word in words[1:]]
    is_weighted = len(words) > 2 and cells.is_number(words[2])
    attrs = {"weight": cells.value(words[2], "weight")} if is_weighted else {}
    return [(u, numbered.vertex("".join(words[1:2]), builder), attrs)]


def _named(
    numbers: list[int],
    attrs: dict[int, dict[str, Any]],
    edges: list[tuple[int, int, dict[str, Any]]],
    directed: bool,
) -> Builder:
    """Vertices are named by their labels, if each has its own."""
    names = {v: specs.label(own["label"]) for v, own in attrs.items() if own.get("label")}
    by_label = len(set(names.values())) == len(numbers)
    key = "label" if by_label else "number"
    builder = Builder(f"read as Pajek, each vertex named by its {key}", directed=directed)
    labels = names if by_label else dict(zip(numbers, numbers, strict=True))
    placed = len({own.get("pos") for own in attrs.values()}) > 1  # networkx puts all at 0, 0
    for v in numbers:
        own = attrs.get(v, {}).items()
        builder.declare(labels[v], {k: x for k, x in own if k != key and (placed or k == "label")})
    for u, v, weight in edges:
        builder.edge(labels[u], labels[v], weight)
    return builder
