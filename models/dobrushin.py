"""How far one vertex's value can move its neighbour's conditional, and Dobrushin's condition."""

import math
from functools import cache

import numpy as np

from vicinal.limits import require_memory
from vicinal.models.enumeration import count_states
from vicinal.models.model import Model, Side, require_model
from vicinal.models.reachability import has_safe_value
from vicinal.models.tables import Diagonal, Floats, Weights, normalized

MAX_COMPARISONS = 2**16  # per vertex; past it, bounds replace enumeration


def influence(model: Model) -> Floats:
    """The matrix whose entry [v, u] is how far u's value can move v's conditional.

    Exact where v's neighbourhood is small enough to enumerate, else an upper bound. A vertex
    whose conditional may be undefined has infinite influences.
    """
    graph = require_model(model).topology
    require_memory(f"the influence matrix of {graph.n:,} vertices", 8 * graph.n**2)
    matrix = np.zeros((graph.n, graph.n))
    matrix[graph.owners, graph.indices] = np.concatenate(_rows(model.folded))
    return matrix


def contracts(alpha: float) -> bool:
    """Dobrushin's condition. Rounding must not turn α = 1 into a proof."""
    return alpha < 1 - 1e-9


def total_influence(model: Model) -> float:
    """The largest row sum α of `influence`. Dobrushin's condition is α < 1."""
    return float(max(row.sum() for row in _rows(require_model(model).folded)))


def _rows(model: Model) -> list[Floats]:
    row = cache(_row)
    return [row(own, model.sides(vertex)) for vertex, own in enumerate(model.weights)]


def _row(own: Weights, sides: tuple[Side, ...]) -> Floats:
    sizes = [len(side.other.support) for side in sides]
    if count_states([len(own.support), sum(sizes), *sizes]) <= MAX_COMPARISONS and len(sides) < 32:
        return _enumerated(own, sides)
    return _bounded(own, sides)


def _enumerated(own: Weights, sides: tuple[Side, ...]) -> Floats:
    logs = own.logs[own.support]
    for side in sides:  # each adds an axis before the last
        logs = logs[..., None, :] + side.table.at(own.support, side.other.support[:, None])
    laws = normalized(logs)
    if not laws.any(axis=-1).all():
        return np.full(len(sides), np.inf)
    by_neighbor = (np.moveaxis(laws, axis, 0) for axis in range(len(sides)))
    return np.array([np.abs(law[:, None] - law).sum(axis=-1).max() / 2 for law in by_neighbor])


def _bounded(own: Weights, sides: tuple[Side, ...]) -> Floats:
    hard = [side for side in sides if side.table.has_zero]
    colors_left = len(own.support) - len(hard)
    is_coloring = colors_left > 0 and all(isinstance(side.table, Diagonal) for side in hard)
    if not (is_coloring or has_safe_value(own, frozenset(hard))):
        return np.full(len(sides), np.inf)
    bounds = {side: _cross_ratio_bound(own, side) for side in set(sides)}
    row = np.array([bounds[side] for side in sides])
    has_soft_edge = any(bound and not side.table.has_zero for side, bound in bounds.items())
    if is_coloring and own.even and not has_soft_edge:
        row = np.minimum(row, 1 / colors_left)
    if len(own.support) == 2:
        row = np.minimum(row, _two_value_bound(own, sides))
    return row


def _cross_ratio_bound(own: Weights, side: Side) -> float:
    """tanh(¼ ln of the largest cross-ratio), which is 1 for a table with a zero."""
    if min(len(own.support), len(side.other.support)) == 1:
        return 0.0
    if isinstance(side.table, Diagonal):
        return math.tanh(abs(side.table.same - side.table.different) / 2)
    logs = side.table.at(own.support[:, None], side.other.support)
    if logs.min() == -np.inf:
        return 1.0
    if len(logs) * logs.size > 2**24:  # too slow to search, but never above twice the range
        return math.tanh(np.ptp(logs) / 2)
    return math.tanh(max(np.ptp(logs - row, axis=1).max() for row in logs) / 4)


def _two_value_bound(own: Weights, sides: tuple[Side, ...]) -> float:
    """No conditional moves by more than the largest probability of either value: λ/(1 + λ)."""
    odds = own.logs[own.support] - own.logs[own.support[::-1]]
    for side in sides:
        logs = side.table.at(own.support[:, None], side.other.support)
        with np.errstate(invalid="ignore"):
            odds = odds + (logs - logs[::-1]).max(axis=1)
    least = np.where(np.isnan(odds), np.inf, odds).min()
    return float(np.exp(-np.logaddexp(0, -least)))
