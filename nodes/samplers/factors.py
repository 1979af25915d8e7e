"""A vertex's own weights and tables, laid out for the kernels."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SWEEP_DEGREE = 32

# Where kernels find an edge's table.
LAYOUT = np.dtype(
    [
        ("address", np.int64),  # 0 if the table is diagonal
        ("own_stride", np.int64),
        ("other_stride", np.int64),
        ("last_other", np.int64),  # the neighbour's values beyond it count as this one
    ]
)


class Factors:
    """Built from the attributes that the orchestrator deals. All weights are logarithms.

    A table is either an array, or the one number by which equal values gain over different ones.
    """

    def __init__(self, attrs: dict[str, Any]) -> None:
        self.logs, self.support, self.cumulative = attrs["weights"]
        degree = len(attrs["tables"])
        self.bonus, self.peaks = np.zeros(degree), np.zeros(degree)
        self.layout = np.zeros(degree, LAYOUT)
        self._tables = []  # keeps the addresses valid
        for port, (table, peak, transposed) in enumerate(attrs["tables"]):
            self.peaks[port] = peak
            if isinstance(table, np.ndarray):
                table = table.T if transposed else table
                self.layout[port] = table.ctypes.data, *table.strides, table.shape[1] - 1
            else:
                self.bonus[port], self.layout["last_other"][port] = table, self.support[-1] + 1
            self._tables.append(table)
        self.all_diagonal = not self.layout["address"].any()
        self.arrays = self.logs, self.support, self.cumulative, self.bonus, self.layout

    @cached_property
    def chances_of_one(self) -> NDArray[np.float64] | None:
        """With two values everywhere: the chance of a 1 by the number of neighbours that hold 1.

        None unless that number is all that matters.
        """
        degree = len(self._tables)
        tables = [np.diag([t, t]) if isinstance(t, float) else t for t in self._tables]
        if len(self.logs) != 2 or degree > MAX_SWEEP_DEGREE:
            return None
        if any(table.shape != (2, 2) or (table != tables[0]).any() for table in tables):
            return None
        logs = np.tile(self.logs, (degree + 1, 1))
        for port, table in enumerate(tables):
            logs[: port + 1] += table[:, 0]
            logs[port + 1 :] += table[:, 1]
        totals = np.logaddexp(logs[:, 0], logs[:, 1])
        return np.exp(logs[:, 1] - totals) if totals.min() > -np.inf else None

    @cached_property
    def chances_by_conflicts(self) -> NDArray[np.float64] | None:
        """The relative weight of a value that 1, 2, ... neighbours hold.

        None unless all values are allowed and even, and every edge repels alike.
        """
        degree = len(self.bonus)
        even = len(self.support) == len(self.logs) and not len(self.cumulative)
        if not (even and self.all_diagonal and 0 < degree <= MAX_SWEEP_DEGREE):
            return None
        # The margin keeps every chance below 1 when it is rounded to 16 bits.
        if self.bonus[0] > -1e-4 or (self.bonus != self.bonus[0]).any():
            return None
        return np.exp(self.bonus[0] * np.arange(1, degree + 1))
