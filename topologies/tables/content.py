"""Facts about what a table's columns hold, against which its header is checked."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from vicinal.topologies.tables import cells
from vicinal.topologies.tables.table import Ints, Sheet

MOST_COMPARED = 12  # columns, each with each


def holds_numbers(table: Sheet, column: int) -> bool:
    sample = table.sample(column)
    return bool(sample) and all(map(cells.is_number, sample))


def holds_fractions(table: Sheet, column: int) -> bool:
    return holds_numbers(table, column) and any(map(cells.is_fraction, table.sample(column)))


def may_hold_labels(table: Sheet, column: int) -> bool:
    sample = table.sample(column)
    return bool(sample) and not holds_fractions(table, column) and not holds_dicts(table, column)


def holds_dicts(table: Sheet, column: int) -> bool:
    sample = table.sample(column)
    return bool(sample) and all(text.startswith("{") for text in sample)


def is_distinct(table: Sheet, column: int) -> bool:
    return len(table.distinct(column)) == len(table)


def counts_rows(table: Sheet, column: int) -> bool:
    """Whether it goes 0, 1, 2, ... or 1, 2, 3, ..."""
    texts = table.texts[table.column(column)[:1000]].tolist()
    runs = ([str(i) for i in range(start, start + len(texts))] for start in (0, 1))
    return len(texts) > 1 and texts in runs and is_distinct(table, column)


def overlap(table: Sheet, first: int, second: int) -> float:
    """The share of two columns' distinct cells that both hold."""
    one, other = (codes[codes > 0] for codes in map(table.distinct, (first, second)))
    shared = len(np.intersect1d(one, other, assume_unique=True))
    return shared / max(len(one) + len(other) - shared, 1)


def label_pairs(table: Sheet, columns: Iterable[int]) -> dict[tuple[int, int], float]:
    """The overlap of each pair of these columns that may hold labels, the likeliest ends first."""
    able = [i for i in list(columns)[:MOST_COMPARED] if may_hold_labels(table, i)]
    found = {pair: overlap(table, *pair) for pair in combinations(able, 2)}
    sizes = {pair: min(len(table.distinct(i)) for i in pair) for pair in found}
    return {pair: found[pair] for pair in sorted(found, key=lambda p: -found[p] * sizes[p])}


def loops(table: Sheet, first: int, second: int) -> int:
    return int(np.count_nonzero(table.column(first) == table.column(second)))


def proportions(table: Sheet, column: int) -> NDArray[np.float64] | None:
    """The column's numbers, NaN where one is missing, if all are from 0 to 1."""
    sample = table.sample(column)
    if not holds_numbers(table, column):
        return None
    if not all(0 <= cells.number(text, table.name(column), "," in text) <= 1 for text in sample):
        return None
    values = table.numbers(column, gaps=True)
    return None if (values < 0).any() or (values > 1).any() else values


def reverse_rows(table: Sheet, source: int, target: int) -> tuple[Ints, Ints]:
    """The rows whose link is also listed the other way, and the rows that list it so."""
    u, v, size = table.column(source), table.column(target), len(table.texts)
    _, rows, others = np.intersect1d(u * size + v, v * size + u, return_indices=True)
    return rows[rows != others], others[rows != others]
