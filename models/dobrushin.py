"""How far one vertex's value can move its neighbour's conditional, and Dobrushin's condition."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vicinal.limits import require_memory
from vicinal.models.flat import Sides
from vicinal.models.grouping import Indices, groups, kinds, pieces
from vicinal.models.model import Model, require_model
from vicinal.models.safety import safe_in_factor, safe_on_sides
from vicinal.models.tables import Clause, Floats, Table, Weights, allowed_logs, normalized

MAX_COMPARISONS = 2**16  # per vertex; past it, bounds replace enumeration
_MAX_SEARCH = 2**24  # past it, twice a table's range stands for its largest cross-ratio
_FIRST_PART, _LARGEST_PART = 64, 2**15  # vertices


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
    for part in _parts(model.folded):
        part.make_exact(beyond=-math.inf)
        matrix[part.sides.own, part.sides.other] = part.influences
    return matrix


def contracts(alpha: float) -> bool:
    """Dobrushin's condition. Rounding must not turn α = 1 into a proof."""
    return alpha < 1 - 1e-9


def total_influence(model: Model) -> float:
    """The largest row sum α of `influence`. Dobrushin's condition is α < 1."""
    return max(_running_maxima(require_model(model).folded))


def influence_below_one(model: Model) -> float | None:
    """α if Dobrushin's condition holds. It stops soon after the first vertex that breaks it."""
    alpha = 0.0
    for alpha in _running_maxima(model.folded):
        if not contracts(alpha):
            return None
    return alpha


def _running_maxima(model: Model) -> Iterator[float]:
    """Enumeration is spared where even the bounds add up to no more than the maximum so far."""
    alpha = 0.0
    for part in _parts(model):
        part.make_exact(beyond=alpha)
        yield (alpha := max(alpha, float(part.sums(part.influences).max())))


def _parts(model: Model) -> Iterator["_Part"]:
    first, count = 0, _FIRST_PART
    while first < model.topology.n:
        yield _Part(model, first, min(first + count, model.topology.n))
        first, count = first + count, min(4 * count, _LARGEST_PART)


class _Part:
    """The influences on a range of vertices, one for each slot. They start as upper bounds."""

    def __init__(self, model: Model, first: int, end: int) -> None:
        self._weights, indptr = model.flat_weights, model.topology.indptr[first : end + 1]
        self._vertices, self._choices = np.arange(first, end), model.choices[first:end]
        self._starts, self._degrees = indptr[:-1] - indptr[0], np.diff(indptr)
        self.sides = model.sides(slice(indptr[0], indptr[-1]))
        self._owners, self._kinds = self.sides.own - first, self.sides.kinds()
        found: dict[tuple[_Around, ...], int] = {(): 0}
        self._factor_kinds = np.zeros(end - first, np.int64)
        for vertex in range(first, end) if model.factors else ():
            factors = tuple(_factors_around(model, vertex))
            self._factor_kinds[vertex - first] = found.setdefault(factors, len(found))
        self._factors = list(found)
        self.influences = self._bounds()

    def sums(self, by_slot: Indices) -> Floats:
        return np.bincount(self._owners, by_slot, len(self._vertices)).astype(float)

    def make_exact(self, beyond: float) -> None:
        """Where the bounds add up to more than this, and the neighbourhood is small."""
        sizes = self._weights.choices[self.sides.other]
        states = np.exp2(np.minimum(self.sums(np.log2(sizes)), 32)).round()
        small = self._choices * self.sums(sizes) * states <= MAX_COMPARISONS
        small &= (self._degrees > 0) & (self._degrees < 32)
        places = np.flatnonzero(small & (self.sums(self.influences) > beyond))
        shapes = self._degrees[places], self._choices[places], self._factor_kinds[places]
        for alike in groups(*shapes):
            self._enumerate(places[alike], sizes)

    def _enumerate(self, places: Indices, sizes: Indices) -> None:
        """For vertices with one degree, one number of allowed values, and equal factors."""
        slots = self._starts[places] + np.arange(self._degrees[places[0]])[:, None]
        examples, side_kinds = self._kinds
        if not (factors := self._factors[self._factor_kinds[places[0]]]):
            # The order of the neighbours does not matter, so more neighbourhoods are equal.
            order = np.argsort(sizes[slots] * len(examples) + side_kinds[slots], axis=0)
            slots = np.take_along_axis(slots, order, axis=0)
        distinct = kinds(self._weights.numbers[self._vertices[places]], *side_kinds[slots])
        wanted = slots[:, distinct.examples]
        for alike in groups(*sizes[wanted]):
            entries = self._choices[places[0]] * sizes[wanted[:, alike[0]]].prod()
            for piece in pieces(alike, entries):
                ports = [self.sides[port] for port in wanted[:, piece]]
                self.influences[wanted[:, piece]] = _enumerated(ports, factors)
        self.influences[slots] = self.influences[wanted[:, distinct.numbers]]

    def _bounds(self) -> Floats:
        weights, sides, hard = self._weights, self.sides, self.sides.has_zero
        examples, numbers = self._kinds
        ratios, shifts = _cross_ratios(sides[examples])[numbers], _shifts(sides[examples])
        colors_left = self._choices - self.sums(hard)
        is_coloring = (colors_left > 0) & (self.sums(hard & sides.is_dense) == 0)
        is_coloring &= self._factor_kinds == 0
        has_soft_edge = self.sums((ratios > 0) & ~hard) > 0
        is_plain = is_coloring & weights.even[self._vertices] & ~has_soft_edge
        caps = np.where(is_plain, 1 / np.maximum(colors_left, 1), np.inf)
        safe, doubtful = weights.bits[self._vertices], hard & ~is_coloring[self._owners]
        np.bitwise_and.at(safe, self._owners[doubtful], safe_on_sides(sides[doubtful]))
        odds = np.array([self.sums(shift[numbers]) for shift in shifts])
        with np.errstate(invalid="ignore"):
            for alike in groups(self._factor_kinds):
                for factor in self._factors[self._factor_kinds[alike[0]]]:
                    safe[alike] &= safe_in_factor(factor.table, *factor.weights)[factor.own_axis]
                    odds[:, alike] += _factor_shifts(factor)[:, None]
                    for axis, port in enumerate(factor.ports):
                        if port >= 0:
                            ratios[self._starts[alike] + port] += _factor_cross_ratio(factor, axis)
        if len(two := np.flatnonzero(self._choices == 2)):
            logs = weights.at(self._vertices[two], weights.grid(self._vertices[two]))
            caps[two] = np.minimum(caps[two], _two_value_bound(logs - logs[::-1] + odds[:, two]))
        bounds = np.minimum(np.tanh(ratios / 4), caps[self._owners])
        return np.where((is_coloring | (safe != 0))[self._owners], bounds, np.inf)


def _factors_around(model: Model, vertex: int) -> Iterator[_Around]:
    items, numbers = model.flat_weights.supports
    for number in model.factors_of.get(vertex, ()):
        scope, table = model.factors[number]
        ports = model.topology.neighbors(vertex).searchsorted(scope)
        ports[scope.index(vertex)] = -1
        yield _Around(table, tuple(ports.tolist()), tuple(items[numbers[v]] for v in scope))


def _enumerated(ports: list[Sides], factors: tuple[_Around, ...]) -> Floats:
    """Ports × vertices, for vertices whose neighbourhoods have one shape.

    The laws have an axis for the own value, one for each neighbour's, and one for the vertices.
    """
    weights, vertices, degree = ports[0].weights, ports[0].own, len(ports)
    grid = [
        np.expand_dims(weights.grid(ends), tuple(set(range(degree + 1)) - {axis}))
        for axis, ends in enumerate([vertices, *(port.other for port in ports)])
    ]
    logs = weights.at(vertices, grid[0])
    for port, values in zip(ports, grid[1:], strict=True):
        logs = logs + port.at(grid[0], values)
    for factor in factors:
        logs = logs + factor.table.at(*(grid[port + 1] for port in factor.ports))
    laws, found = normalized(logs, axis=0), np.zeros((degree, len(vertices)))
    for axis, row in enumerate(found, 1):
        law = np.moveaxis(laws, axis, 1)
        for value in range(1, law.shape[1]):
            gaps = np.abs(law[:, :value] - law[:, value, None]).sum(axis=0)
            np.maximum(row, gaps.reshape(-1, len(vertices)).max(axis=0) / 2, out=row)
    is_defined = laws.any(axis=0).reshape(-1, len(vertices)).all(axis=0)
    return np.where(is_defined, found, np.inf)


def _cross_ratios(sides: Sides) -> Floats:
    """The logarithm of each largest one. No conditional moves by more than tanh of a quarter."""
    choices, tables = sides.weights.choices, sides.tables
    ratios = 2 * np.abs(tables.same[sides.table] - tables.different[sides.table])
    for places, logs in sides.blocks(sides.is_dense):
        ratios[places] = _dense_cross_ratios(logs)
    return np.where(np.minimum(choices[sides.own], choices[sides.other]) > 1, ratios, 0.0)


def _factor_cross_ratio(factor: _Around, axis: int) -> float:
    if isinstance(factor.table, Clause):
        return math.inf
    logs = np.moveaxis(allowed_logs(factor.table, *factor.weights), (factor.own_axis, axis), (0, 1))
    return float(_dense_cross_ratios(logs[..., None])[0])


def _dense_cross_ratios(logs: Floats) -> Floats:
    """Between the first two axes, whatever the values on others. The last runs over tables."""
    axes = tuple(range(logs.ndim - 1))
    has_zero = logs.min(axis=axes) == -np.inf
    logs = np.where(has_zero, 0.0, logs)
    if len(logs) * logs[..., 0].size > _MAX_SEARCH:
        return np.where(has_zero, np.inf, 2 * np.ptp(logs, axis=axes))
    ratios = np.where(has_zero, np.inf, 0.0)
    for row in range(1, len(logs)):
        ratios = np.maximum(ratios, np.ptp(logs[:row] - logs[row], axis=1).max(axis=axes[:-1]))
    return ratios


def _shifts(sides: Sides) -> Floats:
    """For own ends with two allowed values: the most that each side adds to each one's log odds."""
    shifts = np.zeros((2, len(sides)))
    for places, logs in sides.blocks(sides.weights.choices[sides.own] == 2):
        shifts[:, places] = _largest_shifts(logs)
    return shifts


def _factor_shifts(factor: _Around) -> Floats:
    if len(support := factor.weights[factor.own_axis].support) != 2:
        return np.zeros(2)
    if isinstance(factor.table, Clause):  # the others either match it, or do not
        matches = support[:, None] == [factor.table.forbidden[factor.own_axis], -1]
        return _largest_shifts(np.where(matches, -np.inf, 0.0))
    logs = allowed_logs(factor.table, *factor.weights)
    return _largest_shifts(np.moveaxis(logs, factor.own_axis, 0).reshape(2, -1))


def _largest_shifts(logs: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return (logs - logs[::-1]).max(axis=1)


def _two_value_bound(odds: Floats) -> Floats:
    """No conditional moves by more than the largest probability of either value: λ/(1 + λ)."""
    least = np.where(np.isnan(odds), np.inf, odds).min(axis=0)
    return np.exp(-np.logaddexp(0, -least))
