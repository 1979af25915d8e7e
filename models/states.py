"""States that a user hands in, checked against a model's domains."""

from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.models.tables import Integers
from vicinal.topologies.graph import Topology


def whole_numbers(values: Any, what: str) -> Integers:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "iu":
            return array
        if array.dtype.kind in "bf" and (np.abs(array) < 2**53).all() and not (array % 1).any():
            return array.astype(np.int64)
    except ValueError:
        pass
    raise InputError(f"{what} must hold whole numbers, in rows of equal length")


def checked_states(values: Any, graph: Topology, sizes: Integers, what: str) -> Integers:
    """The last axis runs over the vertices, which have `sizes` values each."""
    states = whole_numbers(values, what)
    if states.shape[-1:] != (graph.n,):
        raise InputError(
            f"{what} must have a value for each of the {graph.n:,} vertices; "
            f"got shape {states.shape}"
        )
    others = tuple(range(states.ndim - 1))
    low, high = states.min(others, initial=0), states.max(others, initial=0)
    if (wrong := (low < 0) | (high >= sizes)).any():
        vertex = wrong.argmax()
        raise InputError(
            f"{what}: vertex {graph.labels[vertex]!r} has the values 0 to {sizes[vertex] - 1}, "
            f"got {low[vertex] or high[vertex]}"
        )
    return states
