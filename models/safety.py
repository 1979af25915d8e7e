"""A value is *safe* for a term if it goes with all that the term's other vertices may hold.

Sets of values are whole numbers, with a bit for each value.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.models.flat import Sides, as_bits
from vicinal.models.tables import Clause, Table, Weights, allowed_logs, by_axis


def safe_on_sides(sides: Sides) -> NDArray[Any]:
    """For the own end of each of some sides whose tables have zeros."""
    examples, numbers = sides.kinds()
    some, bits = sides[examples], sides.weights.bits
    safe = bits[some.own] & ~bits[some.other]
    for places, logs in some.blocks(some.is_dense):
        values = sides.weights.grid(some.own[places]).astype(bits.dtype)
        safe[places] = np.where(logs.min(axis=1) > -np.inf, 1 << values, 0).sum(axis=0)
    return safe[numbers]


def safe_in_factor(table: Table | Clause, *weights: Weights) -> list[int]:
    """For each axis."""
    safe = [own.logs > -np.inf for own in weights]
    if isinstance(table, Clause):
        for marks, value in zip(safe, table.forbidden, strict=True):
            marks[value] = False
    elif table.has_zero:
        found = by_axis(np.all, allowed_logs(table, *weights) > -np.inf)
        for marks, own, kept in zip(safe, weights, found, strict=True):
            marks[own.support] = kept
    return list(map(as_bits, safe))
