"""Matrix Market files, read as adjacency matrices.

Not through `scipy.io.mmread`, which mirrors symmetric entries, so that repeats cannot be counted.
"""

from collections.abc import Iterator

from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import numbered
from vicinal.topologies.graph import FIRST_REVISION, Topology
from vicinal.topologies.tables import cells
from vicinal.wording import quoted


def read(text: str, path: str) -> Builder:
    banner = text.lstrip().partition("\n")[0].lower().split()
    builder = Builder("read as Matrix Market", directed="general" in banner)
    builder.revision = FIRST_REVISION
    with numbered.lines_of_words(text, path, comment="%") as lines:
        size = [numbered.natural(word) for word in next(lines, [])]
        dense = "array" in banner
        if len(size) != (2 if dense else 3):
            raise InputError(f"expected the size: ROWS COLUMNS{'' if dense else ' ENTRIES'}")
        if size[0] != size[1]:
            raise InputError(f"an adjacency matrix is square, and this is {size[0]} x {size[1]}")
        numbered.declare_vertices(builder, size[0])
        if dense:
            _read_dense(lines, builder, size[0], banner[-1])
        else:
            _read_sparse(lines, builder, size[2])
    return builder


def write(graph: Topology) -> str:
    edges = numbered.numbered_edges(graph)
    weighted = bool(edges) and all(weight is not None for _, _, weight in edges)
    lines = [
        f"%%MatrixMarket matrix coordinate {'real' if weighted else 'pattern'} symmetric",
        f"{graph.n} {graph.n} {len(edges)}",
        *(f"{v} {u} {weight}" if weighted else f"{v} {u}" for u, v, weight in edges),
    ]
    return "\n".join(lines) + "\n"


def _read_sparse(lines: Iterator[list[str]], builder: Builder, entries: int) -> None:
    listed = 0
    for words in lines:
        if len(words) not in (2, 3):
            raise InputError(f"expected ROW COLUMN and at most one value, got {quoted(words)}")
        attrs = {"weight": cells.number(words[2], "the value")} if words[2:] else None
        builder.edge(numbered.vertex(words[0], builder), numbered.vertex(words[1], builder), attrs)
        listed += 1
    if listed != entries:
        raise InputError(f"the size line says {entries:,} entries, but the file has {listed:,}")


def _read_dense(lines: Iterator[list[str]], builder: Builder, n: int, symmetry: str) -> None:
    """Values run down the columns; a symmetric matrix lists only its lower triangle."""
    for column in range(1, n + 1):
        top = {"general": 1, "skew-symmetric": column + 1}.get(symmetry, column)
        for row in range(top, n + 1):
            if weight := cells.number(" ".join(next(lines, [])), f"entry {row}, {column}"):
                builder.edge(row, column, {"weight": weight})
    if next(lines, None):
        raise InputError(f"more values than a {n} x {n} matrix has")
