"""A model's weights and tables in flat arrays, to look many vertices or edges up in one call."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import firsts_of, spans
from vicinal.models.grouping import Indices, Kinds, groups, kinds, pieces, row_kinds
from vicinal.models.tables import Dense, Distinct, Floats, Weights


class FlatWeights:
    """Its arrays have an entry for each vertex, and its methods take vertex numbers."""

    def __init__(self, weights: Distinct) -> None:
        self._items, self.numbers = weights
        rows = [own.logs for own in self._items]
        self._sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        self._logs, self._starts = np.concatenate(rows), firsts_of(self._sizes)
        self._places = np.flatnonzero(self._logs > -np.inf)
        self._firsts = self._places.searchsorted(self._starts)
        self._choices = np.diff(self._firsts, append=len(self._places))
        self._allowed = self._places - np.repeat(self._starts, self._choices)
        self.sizes, self.choices = self._sizes[self.numbers], self._choices[self.numbers]

    def at(self, vertices: Any, values: Any) -> Floats:
        return self._logs[self._starts[self.numbers[vertices]] + values]

    def allows(self, vertices: Indices, values: Indices) -> NDArray[np.bool_]:
        """The values may be out of range."""
        inside = values < self.sizes[vertices]
        return inside & (self.at(vertices, values * inside) > -np.inf)

    def allowed(self, vertices: Any, places: Any) -> Indices:
        """The values that have these places among the vertices' allowed ones."""
        return self._allowed[self._firsts[self.numbers[vertices]] + places]

    def grid(self, vertices: Indices) -> Indices:
        """The allowed values of vertices that have equally many, in a column each."""
        return self.allowed(vertices, np.arange(self.choices[vertices[0]])[:, None])

    def all_allowed(self, vertices: Indices) -> Indices:
        """Those of each vertex, one after another."""
        firsts = self._firsts[self.numbers[vertices]]
        return self._allowed[spans(firsts, firsts + self.choices[vertices])]

    @cached_property
    def even(self) -> NDArray[np.bool_]:
        """Whether all allowed values weigh the same."""
        logs, firsts = self._logs[self._places], self._firsts
        return (np.maximum.reduceat(logs, firsts) == np.minimum.reduceat(logs, firsts))[
            self.numbers
        ]

    @cached_property
    def supports(self) -> Distinct:
        """Weights that stand for all with the same values and the same allowed ones."""
        items: list[Weights] = []
        numbers = np.empty(len(self._items), np.int32)
        for alike in groups(self._sizes, self._choices < self._sizes):
            found = Kinds(np.zeros(1, np.int64), np.zeros(1, np.int64))
            if self._choices[alike[0]] < (q := self._sizes[alike[0]]):
                logs = np.lib.stride_tricks.sliding_window_view(self._logs > -np.inf, q)
                found = row_kinds(np.packbits(logs[self._starts[alike]], axis=1))
            numbers[alike] = len(items) + found.numbers
            items += [self._items[number] for number in alike[found.examples].tolist()]
        return Distinct(items, numbers[self.numbers])

    @cached_property
    def bits(self) -> NDArray[Any]:
        """The allowed values, as `as_bits` gives them."""
        items, numbers = self.supports
        kind = np.int64 if self._sizes.max() < 63 else object
        return np.array([as_bits(own.logs > -np.inf) for own in items], kind)[numbers]


def as_bits(marked: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(marked, bitorder="little"), "little")


class FlatTables:
    """Its arrays have an entry for each distinct table, and `numbers` one for each edge."""

    def __init__(self, tables: Distinct) -> None:
        items, self.numbers = tables
        self.same = np.array([getattr(table, "same", np.nan) for table in items])
        self.different = np.array([getattr(table, "different", np.nan) for table in items])
        self.is_dense = np.isnan(self.same)
        self._dense: list[Dense] = [items[n] for n in np.flatnonzero(self.is_dense).tolist()]
        self.joins = (self.same != 0) | (self.different != 0)  # it is not `ONES`

    @cached_property
    def has_zero(self) -> NDArray[np.bool_]:
        logs, starts, _ = self._layout
        found = self.same == -np.inf
        found[self.is_dense] = np.minimum.reduceat(logs, starts[self.is_dense]) == -np.inf
        return found

    def at(self, tables: Indices, turned: Any, rows: Any, columns: Any) -> Floats:
        """Entries of tables, or of their transposes where `turned`."""
        dense = self.is_dense[tables]
        if not dense.any():
            return np.where(rows == columns, self.same[tables], self.different[tables])
        logs, starts, widths = self._layout
        down, across = np.where(turned, 1, widths[tables]), np.where(turned, widths[tables], 1)
        entries = logs[(starts[tables] + rows * (down * dense)) + columns * (across * dense)]
        if dense.all():
            return entries
        return np.where(
            dense, entries, np.where(rows == columns, self.same[tables], self.different[tables])
        )

    @cached_property
    def _layout(self) -> tuple[Floats, Indices, Indices]:
        """All dense tables row by row, and each table's start and width."""
        shapes = np.array([table.logs.shape for table in self._dense], np.int64).reshape(-1, 2)
        starts, widths = np.zeros((2, len(self.same)), np.int64)
        starts[self.is_dense], widths[self.is_dense] = firsts_of(shapes.prod(axis=1)), shapes[:, 1]
        logs = np.concatenate([[], *(table.logs for table in self._dense)], axis=None)
        return logs, starts, widths


@dataclass
class Sides:
    """Some edges, each as one of its ends sees it."""

    weights: FlatWeights
    tables: FlatTables
    own: Indices  # that end
    other: Indices
    table: Indices  # among the distinct ones

    def __len__(self) -> int:
        return len(self.own)

    def __getitem__(self, places: Any) -> "Sides":
        own, other, table = self.own[places], self.other[places], self.table[places]
        return Sides(self.weights, self.tables, own, other, table)

    @property
    def is_dense(self) -> NDArray[np.bool_]:
        return self.tables.is_dense[self.table]

    @property
    def has_zero(self) -> NDArray[np.bool_]:
        return self.tables.has_zero[self.table]

    def at(self, own_values: Any, other_values: Any) -> Floats:
        """The last axis runs over the sides."""
        return self.tables.at(self.table, self.own > self.other, own_values, other_values)

    def kinds(self) -> Kinds:
        """Sides of one kind have the same table, between the same allowed values."""
        supports, turned = self.weights.supports.numbers, self.is_dense & (self.own > self.other)
        return kinds(self.table, turned, supports[self.own], supports[self.other])

    def blocks(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[Indices, Floats]]:
        """Places of chosen sides, and their tables: own allowed values × the other's × places."""
        places, weights = np.flatnonzero(chosen), self.weights
        rows, columns = weights.choices[self.own[places]], weights.choices[self.other[places]]
        for alike in groups(rows, columns):
            for piece in pieces(places[alike], rows[alike[0]] * columns[alike[0]]):
                some = self[piece]
                yield piece, some.at(weights.grid(some.own)[:, None], weights.grid(some.other))
