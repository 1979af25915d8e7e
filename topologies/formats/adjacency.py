"""Adjacency lists: each row is a vertex, and then its neighbours."""

import re

import numpy as np

from vicinal.arrays import firsts_of
from vicinal.topologies.builder import Builder
from vicinal.topologies.tables import cells, header, names, reporting
from vicinal.topologies.tables.table import Ints, Sheet

_ARROW = re.compile(r"(\S.*?)(?:: |:$| *(?:<?-[->]|=>|→) *| [-=] )(.*)")  # `a: b c` and `a -> b`

_BETWEEN = re.compile(r"[\s,;\[\]]+")


def read(table: Sheet) -> Builder:
    table = _plain_rows(table)
    builder = Builder(f"read as adjacency lists{table.separated()}", *table.notes)
    owners, listed = arcs(table)
    labels, index = table.labels_of(np.concatenate([table.column(0), listed]))
    numbers = builder.vertices(labels)[index]
    ends = np.column_stack([numbers[owners], numbers[len(table) :]])
    # An edge that both its ends list is no repeat.
    keys, reverse = ends @ [len(labels), 1], ends @ [1, len(labels)]
    builder.edges(ends[(ends[:, 0] <= ends[:, 1]) | ~np.isin(reverse, keys)])
    builder.notes += reporting.odd_labels(labels)
    return builder


def arcs(table: Sheet) -> tuple[Ints, Ints]:
    """For each neighbour that is listed: its row, and its code."""
    rows = np.repeat(np.arange(len(table)), table.widths)
    places = np.arange(len(rows)) - np.repeat(firsts_of(table.widths), table.widths)
    codes = table.codes[table.starts[rows] + places]
    kept = (places > 0) & (codes > 0)
    return rows[kept], codes[kept]


def has_arrows(table: Sheet) -> bool:
    rows = header.without_titles(table, header.words_above_numbers(table)).top(50)
    return all(_ARROW.fullmatch(" ".join(row).partition(" {")[0]) for row in rows)


def _plain_rows(table: Sheet) -> Sheet:
    """Without titles or a header, and with one name in each cell."""
    titles = header.words_above_numbers(table)
    first = table.row(0)
    if not titles and names.role(first[0]) in ("vertex", "source") and len(first) == 2 < len(table):
        titles = int(not any(first[0] in row for row in table.top(200)[1:]))
    table = header.without_titles(table, titles)
    arrows = has_arrows(table)
    packed = table.widths.max() == 2 and any(map(_is_list, table.sample(1)))
    if not (arrows or packed or (table.column(0) == 0).any()):
        return table
    rows = []
    for row, line in enumerate(table.lines.tolist()):
        vertex, *rest = table.row(row)
        if arrows and (match := _ARROW.fullmatch(" ".join([vertex, *rest]))):
            vertex, rest = match[1], [match[2]]
        if not vertex:
            raise table.error(row, "the first cell is empty; it should name a vertex")
        words = _BETWEEN.split(" ".join(rest)) if arrows or packed else rest
        rows.append((line, [vertex, *(word.strip("'") for word in words)]))
    return Sheet.of(table.path, rows, separator=table.separator, notes=table.notes)


def _is_list(text: str) -> bool:
    words = _BETWEEN.split(text)
    return len(words) > 1 and (bool(re.search(r"[,;\[]", text)) or all(map(cells.is_number, words)))
