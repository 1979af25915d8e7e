"""How far one vertex's value can move its neighbour's conditional, and Dobrushin's condition."""

import math
import operator
from collections.abc import Iterator
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from vicinal.limits import require_memory
from vicinal.models.enumeration import count_states
from vicinal.models.model import Model, Side, require_model
from vicinal.models.reachability import safe_values
from vicinal.models.tables import Clause, Diagonal, Floats, Table, Weights, allowed_logs, normalized

MAX_COMPARISONS = 2**16  # per vertex; past it, bounds replace enumeration
_MAX_SEARCH = 2**24  # past it, twice a table's range stands for its largest cross-ratio


class _Around(NamedTuple):
    """A factor as one of its vertices sees it."""

    table: Table | Clause
    ports: tuple[int, ...]  # for each axis, its place among the neighbours; -1 for the vertex
    weights: tuple[Weights, ...]

    @property
    def own_axis(self) -> int:
        return self.ports.index(-1)


def influence(model: Model) -> Floats:
    """The matrix whose entry [v, u] is how far u's value can move v's conditional.

    Exact where v's neighbourhood is small enough to enumerate, else an upper bound. A vertex
    whose conditional may be undefined has infinite influences.
    """
    graph = require_model(model).topology
    require_memory(f"the influence matrix of {graph.n:,} vertices", 8 * graph.n**2)
    matrix = np.zeros((graph.n, graph.n))
    matrix[graph.owners, graph.indices] = np.concatenate(list(_rows(model.folded)))
    return matrix


def contracts(alpha: float) -> bool:
    """Dobrushin's condition. Rounding must not turn α = 1 into a proof."""
    return alpha < 1 - 1e-9


def total_influence(model: Model) -> float:
    """The largest row sum α of `influence`. Dobrushin's condition is α < 1."""
    return float(max(row.sum() for row in _rows(require_model(model).folded)))


def influence_below_one(model: Model) -> float | None:
    """α if Dobrushin's condition holds. It stops at the first vertex that breaks it."""
    alpha = 0.0
    for row in _rows(model.folded):
        if not contracts(alpha := max(alpha, float(row.sum()))):
            return None
    return alpha


def _rows(model: Model) -> Iterator[Floats]:
    row = cache(_row)
    for vertex, own in enumerate(model.weights):
        yield row(own, model.sides(vertex), tuple(_factors_around(model, vertex)))


def _factors_around(model: Model, vertex: int) -> Iterator[_Around]:
    for number in model.factors_of.get(vertex, ()):
        scope, table = model.factors[number]
        ports = np.searchsorted(model.topology.neighbors(vertex), scope)
        ports[scope.index(vertex)] = -1
        yield _Around(table, tuple(ports.tolist()), tuple(model.weights[v] for v in scope))


def _row(own: Weights, sides: tuple[Side, ...], factors: tuple[_Around, ...]) -> Floats:
    sizes = [len(side.other.support) for side in sides]
    if count_states([len(own.support), sum(sizes), *sizes]) <= MAX_COMPARISONS and len(sides) < 32:
        return _enumerated(own, sides, factors)
    return _bounded(own, sides, factors)


def _enumerated(own: Weights, sides: tuple[Side, ...], factors: tuple[_Around, ...]) -> Floats:
    grid = np.ix_(*(side.other.support for side in sides), own.support)
    logs = own.logs[grid[-1]]
    for port, side in enumerate(sides):
        logs = logs + side.table.at(grid[-1], grid[port])
    for factor in factors:
        logs = logs + factor.table.at(*(grid[port] for port in factor.ports))
    laws = normalized(logs)
    if not laws.any(axis=-1).all():
        return np.full(len(sides), np.inf)
    by_neighbor = (np.moveaxis(laws, axis, 0) for axis in range(len(sides)))
    return np.array([np.abs(law[:, None] - law).sum(axis=-1).max() / 2 for law in by_neighbor])


def _bounded(own: Weights, sides: tuple[Side, ...], factors: tuple[_Around, ...]) -> Floats:
    hard = [side for side in sides if side.table.has_zero]
    colors_left = len(own.support) - len(hard)
    only_unequal = not factors and all(isinstance(side.table, Diagonal) for side in hard)
    is_coloring = colors_left > 0 and only_unequal
    if not (is_coloring or _has_safe_value(own, hard, factors)):
        return np.full(len(sides), np.inf)
    ratios = {side: _cross_ratio(own, side) for side in set(sides)}
    total = np.array([ratios[side] for side in sides])
    for factor in factors:
        for axis, port in enumerate(factor.ports):
            if port >= 0:
                total[port] += _factor_cross_ratio(factor, axis)
    row = np.tanh(total / 4)
    has_soft_edge = any(ratio and not side.table.has_zero for side, ratio in ratios.items())
    if is_coloring and own.even and not has_soft_edge:
        row = np.minimum(row, 1 / colors_left)
    if len(own.support) == 2:
        row = np.minimum(row, _two_value_bound(own, sides, factors))
    return row


def _has_safe_value(own: Weights, hard: list[Side], factors: tuple[_Around, ...]) -> bool:
    """Whether some value is compatible with everything that the neighbours may hold."""
    safe = [safe_values(side.table, own, side.other)[0] for side in set(hard)]
    safe += [safe_values(factor.table, *factor.weights)[factor.own_axis] for factor in factors]
    return bool(reduce(operator.and_, safe, -1))


def _cross_ratio(own: Weights, side: Side) -> float:
    """The logarithm of the largest one. No conditional moves by more than tanh of a quarter."""
    if min(len(own.support), len(side.other.support)) == 1:
        return 0.0
    if isinstance(side.table, Diagonal):
        return 2 * abs(side.table.same - side.table.different)
    return _dense_cross_ratio(side.table.at(own.support[:, None], side.other.support))


def _factor_cross_ratio(factor: _Around, axis: int) -> float:
    if isinstance(factor.table, Clause):
        return math.inf
    return _dense_cross_ratio(
        np.moveaxis(allowed_logs(factor.table, *factor.weights), (factor.own_axis, axis), (0, 1))
    )


def _dense_cross_ratio(logs: Floats) -> float:
    """Between the first two axes, whatever the values on the others."""
    if logs.min() == -np.inf:
        return math.inf
    if len(logs) * logs.size > _MAX_SEARCH:
        return 2 * float(np.ptp(logs))
    return float(max(np.ptp(logs - row, axis=1).max() for row in logs))


def _two_value_bound(own: Weights, sides: tuple[Side, ...], factors: tuple[_Around, ...]) -> float:
    """No conditional moves by more than the largest probability of either value: λ/(1 + λ)."""
    odds = own.logs[own.support] - own.logs[own.support[::-1]]
    tables = [side.table.at(own.support[:, None], side.other.support) for side in sides]
    for factor in factors:
        if isinstance(factor.table, Clause):  # the others either match it, or do not
            matches = own.support[:, None] == [factor.table.forbidden[factor.own_axis], -1]
            tables.append(np.where(matches, -np.inf, 0.0))
        else:
            tables.append(
                np.moveaxis(
                    allowed_logs(factor.table, *factor.weights), factor.own_axis, 0
                ).reshape(2, -1)
            )
    with np.errstate(invalid="ignore"):
        odds = odds + sum((logs - logs[::-1]).max(axis=1) for logs in tables)
    least = np.where(np.isnan(odds), np.inf, odds).min()
    return float(np.exp(-np.logaddexp(0, -least)))
