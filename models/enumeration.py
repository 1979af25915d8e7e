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

    Only the edges among them count.
    """
    place = {vertex: index for index, vertex in enumerate(values)}
    sizes = [len(own) for own in values.values()]
    before = np.cumprod([1, *sizes]).tolist()
    total = np.zeros(before[-1])
    for vertex, own in values.items():
        i = place[vertex]
        # Views with few axes, since numpy allows only 64 and fixed vertices may be many.
        total.reshape(before[i], sizes[i], -1)[...] += model.weights[vertex].logs[own, None]
        for (other, _), side in zip(model.around(vertex), model.sides(vertex), strict=True):
            if (j := place.get(other, -1)) > i:
                view = total.reshape(before[i], sizes[i], before[j] // before[i + 1], sizes[j], -1)
                view += side.table.at(own[:, None], values[other])[:, None, :, None]
    return total


def along(flat: np.ndarray, sizes: Sequence[int], axis: int) -> np.ndarray:
    """A view of an array over all states whose middle axis is the value of one vertex."""
    return flat.reshape(math.prod(sizes[:axis]), sizes[axis], -1)
