"""Edge lists that open with their counts of vertices and edges, as Gset's and rudy's do."""

from typing import NamedTuple

import numpy as np

from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import edge_table, numbered
from vicinal.topologies.graph import Label
from vicinal.topologies.tables import header
from vicinal.topologies.tables.table import Sheet


class OpeningCounts(NamedTuple):
    vertices: int
    edges: int | None
    body: Sheet
    width: int  # of the first row

    @property
    def match_the_rows(self) -> bool:
        """Some files list each edge in both directions."""
        return self.edges is None or len(self.body) in (self.edges, 2 * self.edges)


def find(table: Sheet) -> OpeningCounts | None:
    """The opening `n m`, `n n m`, `n`, or `n` above `m`."""
    table = header.without_titles(table, header.words_above_numbers(table))
    rows = 2 if table.widths[:2].tolist() == [1, 1] else 1
    words = [word for row in table.top(rows) for word in row]
    if len(words) == 3 and words[0] == words[1]:
        del words[0]
    if len(words) > 2 or len(table) == rows:
        return None
    try:
        vertices, *edges = map(numbered.natural, words)
    except InputError:
        return None
    body = table.select(slice(rows, None))
    if body.widths.min() < 2 or body.width > 3:
        return None
    return OpeningCounts(vertices, edges[0] if edges else None, body, table.widths[0])


def numbering(labels: list[Label], vertices: int) -> range | list[Label] | None:
    """All vertices, also those that no edge names: from 1, from 0, or just these."""
    for first in (1, 0):
        if all(type(v) is int and first <= v < first + vertices for v in labels):
            return range(first, first + vertices)
    return labels if len(labels) == vertices else None


def read(table: Sheet) -> Builder:
    if not (counts := find(table)):
        raise table.error(0, "expected the counts VERTICES EDGES, above rows of U V [WEIGHT]")
    vertices, edges, body, _ = counts
    if not counts.match_the_rows:
        raise table.error(0, f"it says {edges:,} edges, but {len(body):,} follow")
    labels, ends = body.labels(0, 1)
    builder = Builder(f"read as edges under their counts{body.separated()}", *body.notes)
    match numbering(labels, vertices):
        case range(start=first):
            numbered.declare_vertices(builder, vertices, first)
            numbers = np.array(labels) - first
        case None:
            raise table.error(0, f"it says {vertices:,} vertices, which the edges do not fit")
        case _:
            numbers = builder.vertices(labels)
    builder.edges(
        numbers[ends], edge_table.attributes(body, {2: "weight"} if body.width > 2 else {})
    )
    return builder
