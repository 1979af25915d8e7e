"""Weights, tables and factors. They hold logarithms, so no degree makes a product overflow."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.models.grouping import by_identity, groups, picked, row_kinds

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
    firsts, numbers = by_identity(objects)
    return Distinct(picked(objects, firsts), numbers.astype(np.int32))


class Pool:
    """Makes weights and tables from logarithms, one object for all that are equal."""

    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Any] = {}

    def weights(self, logs: Floats) -> Weights:
        return self._made.setdefault(_fingerprint(logs), Weights(logs))

    def table(self, logs: Floats) -> Table:
        key = _fingerprint(logs)
        if key not in self._made:
            self._made[key] = _simplest(logs[None])[0] if logs.ndim == 2 else Dense(logs.copy())
        return self._made[key]


def pooled_weights(logs: Floats) -> Distinct:
    """`Pool.weights` for each row."""
    examples, numbers = row_kinds(logs)
    return Distinct(list(map(Weights, logs[examples])), numbers)


def pooled_tables(logs: Floats) -> Distinct:
    """`Pool.table` for each matrix in a stack."""
    examples, numbers = row_kinds(logs.reshape(len(logs), -1))
    return Distinct(_simplest(logs[examples]), numbers)


def _fingerprint(logs: Floats) -> tuple[Any, ...]:
    return logs.shape, hashlib.sha256(np.ascontiguousarray(logs).data).digest()


def _simplest(stack: Floats) -> list[Table]:
    entries = stack.reshape(len(stack), -1)
    same, different = entries[:, :1], entries[:, :2][:, -1:]
    patterns = np.where(np.eye(stack.shape[1], stack.shape[2], dtype=bool).ravel(), same, different)
    is_diagonal = (entries == patterns).all(axis=1) & (different[:, 0] > -np.inf)
    return [
        Diagonal(same.item(place), different.item(place)) if simple else Dense(logs)
        for place, (simple, logs) in enumerate(
            zip(is_diagonal.tolist(), np.ascontiguousarray(stack), strict=True)
        )
    ]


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


def checked_stacks(
    given: list[Any], dimensions: int, what: Callable[[int], str]
) -> Iterator[tuple[Integers, Floats]]:
    """`checked_logs` for many: the places of those of one shape, and their logarithms."""
    with suppress(TypeError, ValueError, OverflowError, InputError):
        if (stack := np.array(given)).ndim == dimensions + 1 and stack.dtype.kind in "biuf":
            checked_logs(stack[0], dimensions, "")
            rows = (stack := stack.astype(np.float64)).reshape(len(stack), -1)
            if rows.min() >= 0 and rows.max() < np.inf and rows.any(axis=1).all():
                with np.errstate(divide="ignore"):
                    logs = np.log(stack)
                return iter([(np.arange(len(given)), logs)])
    each = [checked_logs(entries, dimensions, what(place)) for place, entries in enumerate(given)]
    shapes = np.array([logs.shape for logs in each], np.int64).reshape(-1, dimensions)
    return ((alike, np.array([each[place] for place in alike])) for alike in groups(*shapes.T))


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
