"""Finds equal entries in long arrays, so that work is done once for each kind, or in one call."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[Any]

_PIECE = 2**16  # entries; so many stay in the cache


class Kinds(NamedTuple):
    examples: Indices  # a place of each kind
    numbers: Indices  # the kind at each place


def kinds(*columns: NDArray[Any]) -> Kinds:
    """Of the rows of some columns of whole numbers from 0, in lexicographic order."""
    keys, bound = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if (top := int(column.max(initial=0)) + 1) > 1:
            if bound * top > 2**62:
                keys, bound = kinds(keys).numbers, len(keys)
            keys, bound = keys * top + column, bound * top
    if bound > 4 * len(keys) + 1024:
        keys, bound = np.unique(keys, return_inverse=True)[1], len(keys)
    examples = np.full(bound, -1)
    examples[keys] = np.arange(len(keys))
    return Kinds(examples[examples >= 0], (np.cumsum(examples >= 0) - 1)[keys])


def first_places(values: NDArray[Any]) -> Kinds:
    """Of each different value, ascending. Objects made in this order lie near their neighbours."""
    _, numbers = np.unique(values, return_inverse=True)
    firsts = np.full(numbers.max(initial=-1) + 1, len(values))
    np.minimum.at(firsts, numbers, np.arange(len(values)))
    is_first = np.zeros(len(values), bool)
    is_first[firsts] = True
    return Kinds(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[firsts][numbers])


def row_kinds(rows: NDArray[Any]) -> Kinds:
    """`first_places` of the rows of a matrix, byte for byte."""
    return first_places(np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0])


def by_identity(objects: list[Any]) -> Kinds:
    return first_places(np.fromiter(map(id, objects), np.int64, len(objects)))


def groups(*columns: NDArray[Any]) -> list[Indices]:
    """The places of each of `kinds`, ascending."""
    examples, numbers = kinds(*columns)
    order = np.argsort(numbers.astype(np.min_scalar_type(len(examples))), kind="stable")
    return np.split(order, np.bincount(numbers).cumsum())[:-1]


def pieces(places: Indices, entries_each: int) -> Iterator[Indices]:
    step = max(_PIECE // max(int(entries_each), 1), 1)
    return (places[first : first + step] for first in range(0, len(places), step))


def picked(items: list[Any], numbers: Indices) -> list[Any]:
    return np.fromiter(items, object, len(items))[numbers].tolist()
