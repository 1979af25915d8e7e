"""Weights, tables and factors. They hold logarithms, so no degree makes a product overflow."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.models.grouping import row_kinds

MAX_VALUES = 65_536

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]


@dataclass(eq=False)
class Weights:
    """The weights of a vertex's values. Vertices with equal weights share one object."""

    logs: Floats

    @property
    def q(self) -> int:
        return len(self.logs)

    @cached_property
    def support(self) -> Integers:
        """The allowed values."""
        return np.flatnonzero(self.logs > -np.inf)

    @cached_property
    def law(self) -> Floats:
        return normalized(self.logs)

    @cached_property
    def even(self) -> bool:
        """Whether all allowed values weigh the same."""
        return not np.ptp(self.logs[self.support])


@dataclass(frozen=True)
class Diagonal:
    """A table of any size that only tells equal values from different ones."""

    same: float
    different: float = 0.0  # always finite

    @property
    def T(self) -> "Diagonal":
        return self

    @property
    def peak(self) -> float:
        return max(self.same, self.different)

    @property
    def has_zero(self) -> bool:
        return self.same == -np.inf

    def at(self, rows: Any, columns: Any) -> Floats:
        return np.where(rows == columns, self.same, self.different)


@dataclass(eq=False)
class Dense:
    """Any table, with an axis for each of its variables."""

    logs: Floats

    @cached_property
    def T(self) -> "Dense":
        return Dense(self.logs.T)

    @cached_property
    def peak(self) -> float:
        return float(self.logs.max())

    @cached_property
    def has_zero(self) -> bool:
        return bool(self.logs.min() == -np.inf)

    def at(self, *values: Any) -> Floats:
        return self.logs[values]


@dataclass(frozen=True)
class Clause:
    """A table of any size that is 0 at one assignment, and 1 at all others."""

    forbidden: tuple[int, ...]
    peak = 0.0
    has_zero = True

    def matches(self, *values: Any) -> NDArray[np.bool_]:
        equal = (own == value for own, value in zip(values, self.forbidden, strict=True))
        return reduce(np.logical_and, equal)

    def at(self, *values: Any) -> Floats:
        return np.where(self.matches(*values), -np.inf, 0.0)


Table = Diagonal | Dense
ONES = Diagonal(0.0)
UNEQUAL = Diagonal(-np.inf)


class Factor(NamedTuple):
    scope: tuple[int, ...]  # vertex numbers, ascending
    table: Table | Clause

    def at(self, states: Integers) -> Floats:
        """Its logarithm in each state. The last axis runs over the model's vertices."""
        return self.table.at(*(states[..., vertex] for vertex in self.scope))


class Distinct(NamedTuple):
    """A long list of few objects, as each object once and a number for each place."""

    items: list[Any]
    numbers: NDArray[np.int32]


def distinct(objects: list[Any]) -> Distinct:
    """By identity, in the order of their first places."""
    if not objects or (objects[0] is objects[-1] and objects.count(objects[0]) == len(objects)):
        return Distinct(objects[:1], np.zeros(len(objects), np.int32))
    ids = np.fromiter(map(id, objects), np.int64, len(objects))
    _, firsts, numbers = np.unique(ids, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    items = [objects[place] for place in firsts[order].tolist()]
    return Distinct(items, np.argsort(order).astype(np.int32)[numbers])


class Pool:
    """Makes weights and tables from logarithms, one object for all that are equal."""

    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Any] = {}

    def weights(self, logs: Floats) -> Weights:
        return self._made.setdefault(_fingerprint(logs), Weights(logs))

    def table(self, logs: Floats) -> Table:
        key = _fingerprint(logs)
        if key not in self._made:
            self._made[key] = _simplest(logs) if logs.ndim == 2 else Dense(logs.copy())
        return self._made[key]


def pooled_weights(logs: Floats) -> Distinct:
    """`Pool.weights` for each row."""
    examples, numbers = row_kinds(logs)
    return Distinct(list(map(Weights, logs[examples])), numbers)


def _fingerprint(logs: Floats) -> tuple[Any, ...]:
    return logs.shape, hashlib.sha256(np.ascontiguousarray(logs).data).digest()


def _simplest(logs: Floats) -> Table:
    diagonal = Diagonal(float(logs[0, 0]), float(logs.flat[min(1, logs.size - 1)]))
    rows, columns = np.ogrid[: logs.shape[0], : logs.shape[1]]
    if diagonal.different > -np.inf and (logs == diagonal.at(rows, columns)).all():
        return diagonal
    return Dense(np.ascontiguousarray(logs))


def allowed_logs(table: Table | Clause, *weights: Weights) -> Floats:
    """A table at the allowed values of its vertices."""
    return table.at(*np.ix_(*(own.support for own in weights)))


def by_axis(reduction: Any, array: NDArray[Any]) -> list[Any]:
    """For each axis, a reduction such as `np.max` over all the others."""
    axes = set(range(array.ndim))
    return [reduction(array, axis=tuple(axes - {axis})) for axis in range(array.ndim)]


def checked_logs(entries: Any, dimensions: int, what: str) -> Floats:
    """The logarithms of a user's weights (one dimension) or table."""
    try:
        if np.iscomplexobj(entries):
            raise TypeError
        array = np.asarray(entries, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what}: expected real numbers in rows of equal length") from None
    if array.ndim != dimensions or not array.size:
        kinds = {0: "one number", 1: "a list of weights", 2: "a table with rows and columns"}
        wanted = kinds.get(dimensions, f"a table with {dimensions} axes")
        raise InputError(f"{what}: expected {wanted}, got shape {array.shape}")
    require_values(max(array.shape, default=1), what)
    if len(bad := np.argwhere(~np.isfinite(array) | (array < 0))):
        entry = array[tuple(bad[0])]
        problem = "NaN" if np.isnan(entry) else f"negative ({entry:g})" if entry < 0 else "infinite"
        raise InputError(f"{what}: entry {bad[0].tolist()} is {problem}")
    if not array.any():
        raise InputError(f"{what}: all zero, so the model has no feasible state")
    with np.errstate(divide="ignore"):
        return np.log(array)


def infeasible(reason: str) -> InputError:
    return InputError(f"the model has no feasible state: {reason}")


def require_values(q: Any, what: str) -> int:
    if isinstance(q, bool) or not isinstance(q, int | np.integer) or not 1 <= q <= MAX_VALUES:
        raise InputError(f"{what}: a vertex has from 1 to {MAX_VALUES:,} values, got {q!r}")
    return int(q)


def normalized(logs: Floats, axis: int = -1) -> Floats:
    """The laws along an axis with these log weights; all zero where every weight is."""
    peak = logs.max(axis=axis, keepdims=True)
    weights = np.exp(logs - np.where(peak > -np.inf, peak, 0.0))
    return weights / np.maximum(weights.sum(axis=axis, keepdims=True), 1.0)
