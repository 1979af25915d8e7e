"""Every state of a few vertices at once, as an array with an axis for each."""

import math
from collections.abc import Sequence

import numpy as np

from vicinal.models.model import Model
from vicinal.models.tables import Floats, Integers

MAX_STATES = 2**22


def count_states(sizes: Sequence[int]) -> float:
    """The product of the sizes, which is infinite rather than slow for a huge model."""
    return math.prod(map(float, sizes))


def log_weights(model: Model, values: dict[int, Integers]) -> Floats:
    """The log weight of each way to give these vertices these values, in lexicographic order.

    Only the tables and factors among them count.
    """
    free = [vertex for vertex, own in values.items() if len(own) > 1]  # numpy allows only 64 axes
    grid = {vertex: own[0] for vertex, own in values.items()}
    grid |= zip(free, np.ix_(*(values[vertex] for vertex in free)), strict=True)
    total = np.zeros([len(values[vertex]) for vertex in free])
    for vertex, own in grid.items():
        added = model.weights[vertex].logs[own]
        for scope, table in model.terms_of(vertex):
            if scope[0] == vertex and all(other in grid for other in scope):
                added = added + table.at(*(grid[other] for other in scope))
        total += added
    return total.ravel()


def along(flat: np.ndarray, sizes: Sequence[int], axis: int) -> np.ndarray:
    """A view of an array over all states whose middle axis is the value of one vertex."""
    return flat.reshape(math.prod(sizes[:axis]), sizes[axis], -1)
