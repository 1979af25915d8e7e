"""The first steps of folding where many vertices have one value, as with much evidence."""

from typing import Any

import numpy as np

from vicinal.models.flat import Sides
from vicinal.models.grouping import groups, picked, pieces
from vicinal.models.tables import ONES, Table, Weights, pooled_weights

MIN_EDGES = 256
_MIN_SHARE = 1 / 500  # of the edges; a pass over all costs as much as folding so many singly


def substituted(model: Any) -> tuple[list[Weights], list[Table]] | None:
    """With each edge that has a fixed end moved into the weights of its other end.

    None if there are few such edges, or if a vertex would have no value left. `Folding` takes
    those one at a time, and so can name the cause.
    """
    flat, tables, fixed = model.flat_weights, model.flat_tables, model.choices == 1
    if not fixed.any():
        return None
    low, high = model.topology.edges.T
    moved = (fixed[low] | fixed[high]) & tables.joins[tables.numbers]
    if np.count_nonzero(moved) < max(MIN_EDGES, _MIN_SHARE * len(moved)):
        return None
    low, high = low[moved], high[moved]
    own, other = np.where(fixed[low], [high, low], [low, high])
    sides = Sides(flat, tables, own, other, tables.numbers[moved])
    items, numbers = list(model.distinct_weights.items), flat.numbers.copy()
    for alike in groups(flat.sizes[own]):
        vertices, rows = np.unique(own[alike], return_inverse=True)
        values = np.arange(q := flat.sizes[vertices[0]])[:, None]
        logs = flat.at(vertices, values).T.copy()
        for piece in pieces(np.arange(len(alike)), q):
            some = sides[alike[piece]]
            entries = some.at(values, flat.allowed(some.other, 0))
            np.add.at(logs.ravel(), (rows[piece] * q + values).ravel(), entries.ravel())
        if logs.max(axis=1).min() == -np.inf:
            return None
        new = pooled_weights(logs)
        numbers[vertices] = len(items) + new.numbers
        items += new.items
    kept = [*model.distinct_tables.items, ONES]
    return picked(items, numbers), picked(kept, np.where(moved, -1, tables.numbers))
