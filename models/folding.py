"""Draws the consequences of hard constraints: values that cannot occur, and values that must."""

from collections import deque
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.models.tables import (
    ONES,
    Clause,
    Dense,
    Factor,
    Floats,
    Pool,
    Table,
    Weights,
    allowed_logs,
    by_axis,
    infeasible,
)
from vicinal.wording import vertices_named


class Folding:
    """The work behind `Model.folded`."""

    def __init__(self, model: Any) -> None:
        self._model, self._graph = model, model.topology
        self._weights: list[Weights] = list(model.weights)
        self._tables: list[Table] = list(model.tables)
        self._factors: dict[int, Factor] = dict(enumerate(model.factors))
        self._pool = Pool()
        self._supported = cache(_supported)
        self._changed: set[int] = set()
        self._waiting = deque(_unsettled(model))
        self._queued = set(self._waiting)

    def run(self) -> tuple[list[Weights], list[Table], list[Factor]] | None:
        """The new weights, tables and factors; None if nothing changes."""
        model = self._model
        for edge in _edges_that_rule_out(model):
            self._revise_edge(edge)
        restricted = set(np.flatnonzero(_restricted(model)).tolist() if model.factors else ())
        for number, (scope, table) in enumerate(model.factors):
            if _can_prune(table) or not restricted.isdisjoint(scope):
                self._revise_factor(number)
        while self._waiting:
            self._queued.remove(vertex := self._waiting.popleft())
            for number in model.factors_of.get(vertex, ()):
                self._revise_factor(number)
            for _, edge in model.around(vertex):
                self._revise_edge(edge)
        factors = list(self._factors.values())
        if (self._weights, self._tables, factors) == (model.weights, model.tables, model.factors):
            return None
        for vertex in self._changed:
            self._weights[vertex] = self._pool.weights(self._weights[vertex].logs)
        return self._weights, self._tables, factors

    def _revise_edge(self, edge: int) -> None:
        if (table := self._tables[edge]) == ONES:
            return
        term = Factor(tuple(self._graph.edges[edge].tolist()), table)
        if len(free := self._free(term)) == 2:
            self._prune(term)
        else:
            self._tables[edge] = ONES
            self._multiply(free[0], self._substituted(term, free), term)

    def _revise_factor(self, number: int) -> None:
        if (term := self._factors.get(number)) is None:
            return
        scope, table = term
        if isinstance(table, Clause) and any(
            self._weights[v].logs[value] == -np.inf
            for v, value in zip(scope, table.forbidden, strict=True)
        ):
            del self._factors[number]
        elif len(free := self._free(term)) == len(scope):
            self._prune(term)
        elif len(free) > 2:
            self._factors[number] = Factor(free, self._narrowed(term, free))
            self._prune(self._factors[number])
        elif len(free) == 2:
            del self._factors[number]
            edge = self._model.edge_of_slot[self._graph.slot(*free)]
            logs = self._substituted(term, free)
            logs = logs + self._tables[edge].at(*np.ix_(*map(np.arange, logs.shape)))
            self._tables[edge] = self._pool.table(logs)
            self._revise_edge(edge)
        else:
            del self._factors[number]
            self._multiply(free[0], self._substituted(term, free), term)

    def _free(self, term: Factor) -> tuple[int, ...]:
        """Those with a choice of values. If none has, the last takes in the term's constant."""
        return tuple(v for v in term.scope if len(self._weights[v].support) > 1) or term.scope[-1:]

    def _substituted(self, term: Factor, free: tuple[int, ...]) -> Floats:
        axes = np.ix_(*(np.arange(self._weights[vertex].q) for vertex in free))
        grid = dict(zip(free, axes, strict=True))
        return term.table.at(*(grid.get(v, self._weights[v].support[0]) for v in term.scope))

    def _narrowed(self, term: Factor, free: tuple[int, ...]) -> Table | Clause:
        if isinstance(term.table, Clause):
            forbidden = dict(zip(term.scope, term.table.forbidden, strict=True))
            return Clause(tuple(forbidden[vertex] for vertex in free))
        return self._pool.table(self._substituted(term, free))

    def _prune(self, term: Factor) -> None:
        if _can_prune(term.table):
            before = [self._weights[vertex] for vertex in term.scope]
            for vertex, own, kept in zip(
                term.scope, before, self._supported(term.table, *before), strict=True
            ):
                if not kept.all():
                    logs = np.zeros(own.q)
                    logs[own.support[~kept]] = -np.inf
                    self._multiply(vertex, logs, term)

    def _multiply(self, vertex: int, logs: Floats, cause: Factor) -> None:
        old = self._weights[vertex]
        new = self._weights[vertex] = Weights(old.logs + logs)
        self._changed.add(vertex)
        if not len(new.support):
            raise infeasible(self._conflict(vertex, cause.scope))
        if len(new.support) < len(old.support) and vertex not in self._queued:
            self._queued.add(vertex)
            self._waiting.append(vertex)

    def _conflict(self, vertex: int, scope: tuple[int, ...]) -> str:
        labels, others = self._graph.labels, [other for other in scope if other != vertex]
        if len(others) == 1 and len(values := self._weights[others[0]].support) == 1:
            return (
                f"vertex {labels[others[0]]!r} can only take the value {values[0]}, "
                f"which leaves none for its neighbour {labels[vertex]!r}"
            )
        named = vertices_named(self._graph, scope)
        return f"the constraints on {named} leave no value for {labels[vertex]!r}"


def _can_prune(table: Table | Clause) -> bool:
    """Only a dense table can rule a value out while all its vertices have a choice."""
    return isinstance(table, Dense) and table.has_zero


def _restricted(model: Any) -> NDArray[np.bool_]:
    return model.choices < np.maximum(model.sizes, 2)


def _unsettled(model: Any) -> list[int]:
    """The vertices whose own weights may have consequences along an edge."""
    restricted, tables = _restricted(model), model.flat_tables
    if not restricted.any():
        return []
    ends, numbers = model.topology.edges, tables.numbers
    unsettled = np.zeros(len(restricted), bool)
    unsettled[ends[tables.joins[numbers]]] = True
    unsettled &= model.choices == 1
    unsettled[ends[(tables.is_dense & tables.has_zero)[numbers]]] = True
    return np.flatnonzero(unsettled & restricted).tolist()


def _edges_that_rule_out(model: Any) -> list[int]:
    """Those whose table has a row or a column of zeros."""
    tables = model.flat_tables
    found = tables.is_dense & tables.has_zero
    for number in np.flatnonzero(found).tolist():
        logs = model.distinct_tables.items[number].logs
        found[number] = any(best.min() == -np.inf for best in by_axis(np.max, logs))
    return np.flatnonzero(found[tables.numbers]).tolist()


def _supported(table: Dense, *weights: Weights) -> list[Any]:
    """For each axis, which of its allowed values go with some allowed values of the others."""
    return by_axis(np.any, allowed_logs(table, *weights) > -np.inf)
