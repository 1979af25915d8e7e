"""METIS graphs: the counts, and then a line of neighbours for each vertex from 1 on."""

from collections import Counter
from itertools import islice

from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import numbered


def read(text: str, path: str) -> Builder:
    builder = Builder("read as METIS")
    arcs: Counter[tuple[int, int]] = Counter()
    with numbered.lines_of_words(text, path, comment=("%", "#"), keep_empty=True) as lines:
        first = next(filter(None, lines), [])
        if not 2 <= len(first) <= 4 or set("".join(first[2:3])) - set("01"):
            raise InputError("expected the METIS header: VERTICES EDGES [FORMAT [WEIGHTS]]")
        n, edges, code, constraints = map(numbered.natural, [*first, *"0001"[len(first) :]])
        sizes, weights, step = code // 100 % 10, code // 10 % 10 * constraints, 1 + code % 10
        numbered.declare_vertices(builder, n)
        for u, words in enumerate(islice(lines, n), start=1):
            own, listed = words[sizes : sizes + weights], words[sizes + weights :]
            if len(own) < weights or len(listed) % step:
                raise InputError(f"vertex {u} lacks a weight")
            if values := list(map(numbered.natural, own)):
                builder.vertex(u, {"weight": values if weights > 1 else values[0]})
            for i in range(0, len(listed), step):
                v = numbered.vertex(listed[i], builder)
                arcs[u, v] += 1
                if u < v:
                    attrs = {"weight": numbered.natural(listed[i + 1])} if step > 1 else None
                    builder.edge(u, v, attrs)
        if any(lines):
            raise InputError(f"more lines than the header's {n:,} vertices")
    for u, v in arcs:
        if u == v or (v, u) not in arcs:
            problem = "itself" if u == v else f"{v}, which does not list it"
            raise InputError(f"{path}: not valid METIS: vertex {u} lists {problem}")
    if arcs.total() != 2 * edges:
        raise InputError(f"{path}: its header says {edges:,} edges, not {arcs.total() // 2:,}")
    return builder
