"""DIMACS graphs, as in the colouring and clique benchmarks."""

from vicinal.errors import InputError
from vicinal.topologies import positions
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import numbered
from vicinal.topologies.graph import FIRST_REVISION, Topology
from vicinal.topologies.tables import cells
from vicinal.wording import counted, quoted


def read(text: str, path: str) -> Builder:
    builder = Builder("read as DIMACS")
    builder.revision = FIRST_REVISION
    promised, listed, dimensions, placed, skipped = None, 0, 0, 0, 0
    with numbered.lines_of_words(text, path, comment="c") as lines:
        for kind, *words in lines:
            if kind.isdigit():  # PACE's files leave out the e
                kind, words = "e", [kind, *words]
            match kind.lower(), words:
                case "p", [_, vertices, edges] if promised is None:
                    numbered.declare_vertices(builder, numbered.natural(vertices))
                    promised = numbered.natural(edges)
                case _ if promised is None:
                    raise InputError("expected 'p edge VERTICES EDGES' before anything else")
                case "e" | "a", [u, v, *weight] if len(weight) <= 1:
                    attrs = {"weight": cells.value(weight[0], "weight")} if weight else None
                    builder.edge(numbered.vertex(u, builder), numbered.vertex(v, builder), attrs)
                    listed += 1
                case "n", [v, weight]:
                    attrs = {"weight": cells.value(weight, "weight")}
                    builder.vertex(numbered.vertex(v, builder), attrs)
                case "d", [size, *_]:
                    dimensions = numbered.natural(size)
                case "v", _ if len(words) == dimensions in (2, 3) and placed < len(builder.numbers):
                    placed += 1
                    point = [cells.number(word, "a coordinate") for word in words]
                    builder.vertex(placed, positions.attributes(point))
                case "v" | "x", _:
                    skipped += 1
                case "f", [v, *colors]:
                    builder.vertex(numbered.vertex(v, builder), {"colors": _from_zero(colors)})
                case _:
                    line = quoted(" ".join([kind, *words]))
                    raise InputError(f"expected 'e U V', 'n V WEIGHT' or 'f V COLOURS', got {line}")
    if skipped:
        builder.notes.append(f"skipped {counted(skipped, 'optional line')} (v or x)")
    if promised is not None and promised != listed:
        builder.notes.append(f"edges: the header says {promised:,}, the file lists {listed:,}")
    return builder


def write(graph: Topology) -> str:
    lines = [f"p edge {graph.n} {graph.edge_count}"]
    for u, v, weight in numbered.numbered_edges(graph):
        lines.append(f"e {u} {v}" if weight is None else f"e {u} {v} {weight}")
    for v, attrs in sorted(graph.attrs.items()):
        if type(attrs.get("weight")) in (int, float):
            lines.append(f"n {v + 1} {attrs['weight']}")
        colors = attrs.get("colors")
        if isinstance(colors, list) and all(type(c) is int and c >= 0 for c in colors):
            lines.append(" ".join(["f", str(v + 1), *(str(color + 1) for color in colors)]))
    return "\n".join(lines) + "\n"


def _from_zero(words: list[str]) -> list[int]:
    colors = sorted({numbered.natural(word) - 1 for word in words})
    if -1 in colors:
        raise InputError("DIMACS counts colours from 1, got 0")
    return colors
