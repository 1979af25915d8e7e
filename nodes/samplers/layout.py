"""The weights, tables and factors of some vertices, laid out for the kernels.

A kernel takes one vertex's record and a matrix of packed values, in which each of the vertex's
ports names its neighbour's row. A task's matrix holds the messages that it heard; a matrix of all
vertices serves as well. Records hold addresses, so that a table that many share is stored once.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_SWEEP_DEGREE = 32

Logs = NDArray[np.float64]


class EdgeShare(NamedTuple):
    table: Logs | float  # a row for each of the neighbour's values; or what equal values gain
    peak: float

    @property
    def facing(self) -> Any:
        """The table with a row for each of the vertex's own values."""
        return self.table if isinstance(self.table, float) else self.table.T


class FactorShare(NamedTuple):
    table: Logs | None  # None for a clause
    forbidden: NDArray[np.int64] | None  # by a clause
    peak: float
    ports: NDArray[np.int64]  # for each axis; -1 for the vertex itself
    secret: int  # of its shared coin


class Share(NamedTuple):
    """What the orchestrator deals to one vertex. All weights are logarithms."""

    secret: int  # of its private draws
    logs: Logs  # of its law
    support: NDArray[np.int64]
    cumulative: NDArray[np.float64]  # over the support; empty if the weights are even
    edges: list[EdgeShare]  # by port
    edge_secrets: NDArray[np.uint64]  # 0 for an edge that has no coin
    factors: list[FactorShare]


def _record(whole: str, real: str = "", secret: bool = True) -> np.dtype[Any]:
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype(fields + [("secret", "u8")] * secret)


# The first five are addresses. `diagonal` says that all its tables are, and that it has no factors.
VERTEX = _record("logs support cumulative ports factors q allowed degree factor_count diagonal")
# `address` is 0 for a diagonal table. The neighbour's values beyond `last_other` count as that one.
PORT = _record("row address other_stride last_other", "bonus peak")
# `address` is 0 for a clause.
FACTOR = _record("address members size own_axis", "peak")
# `row` is -1 for the vertex itself. A clause's member has its forbidden value as `last`.
MEMBER = _record("row stride last", secret=False)


class Layout:
    def __init__(self, shares: Sequence[Share], rows: NDArray[Any]) -> None:
        """`rows` has the row of each neighbour of each of these vertices, in turn."""
        self._kept: list[Any] = [shares]  # keeps the addresses valid
        self.ports = np.array([_port(s, i) for s in shares for i in range(len(s.edges))], PORT)
        self.ports["row"] = rows
        records, first = [], 0
        for share in shares:
            ports = self.ports[first : (first := first + len(share.edges))]
            factors = np.array([self._factor(one, ports["row"]) for one in share.factors], FACTOR)
            arrays = share.logs, share.support, share.cumulative, ports, factors
            sizes = len(share.logs), len(share.support), len(ports), len(factors)
            diagonal = not (len(factors) or ports["address"].any())
            records.append((*map(self._address, arrays), *sizes, diagonal, share.secret))
        self.vertices = np.array(records, VERTEX)

    def _factor(self, factor: FactorShare, rows: NDArray[np.int64]) -> tuple[Any, ...]:
        members = np.zeros(len(factor.ports), MEMBER)
        members["row"] = np.where(factor.ports < 0, -1, rows[factor.ports])
        if factor.table is None:
            address, members["last"] = 0, factor.forbidden
        else:
            address, members["stride"] = self._address(factor.table), factor.table.strides
            members["last"] = np.subtract(factor.table.shape, 1)
        own_axis = factor.ports.argmin()
        return address, self._address(members), len(members), own_axis, factor.peak, factor.secret

    def _address(self, array: NDArray[Any]) -> int:
        if not array.size:
            return 0
        self._kept.append(array)
        return array.ctypes.data


def _port(share: Share, port: int) -> tuple[Any, ...]:
    (table, peak), secret = share.edges[port], share.edge_secrets[port]
    if isinstance(table, float):
        return 0, 0, 0, share.support[-1] + 1, table, peak, secret
    return 0, table.ctypes.data, table.strides[0], len(table) - 1, 0.0, peak, secret


class Shape:
    """What a vertex's tables have in common, which decides the kernel that redraws it."""

    def __init__(self, share: Share) -> None:
        self._share = share
        self._tables = [edge.facing for edge in share.edges]
        self.q, self.allowed = len(share.logs), len(share.support)
        self.diagonal = not share.factors and all(isinstance(t, float) for t in self._tables)

    @cached_property
    def chances_of_one(self) -> NDArray[np.float64] | None:
        """With two values everywhere: the chance of a 1 by the number of neighbours that hold 1.

        None unless that number is all that matters.
        """
        degree = len(self._tables)
        if self.q != 2 or degree > MAX_SWEEP_DEGREE or self._share.factors:
            return None
        tables = [np.diag([t, t]) if isinstance(t, float) else t for t in self._tables]
        if any(table.shape != (2, 2) or (table != tables[0]).any() for table in tables):
            return None
        logs = np.tile(self._share.logs, (degree + 1, 1))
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
        degree = len(self._tables)
        even = self.allowed == self.q and not len(self._share.cumulative)
        if not (even and self.diagonal and 0 < degree <= MAX_SWEEP_DEGREE):
            return None
        # The margin keeps every chance below 1 when it is rounded to 16 bits.
        if (bonus := self._tables[0]) > -1e-4 or len(set(self._tables)) > 1:
            return None
        return np.exp(bonus * np.arange(1, degree + 1))
