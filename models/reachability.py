"""Whether a model has a feasible state, and whether local moves lead from each to every other."""

from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import firsts_of, spans
from vicinal.models.enumeration import MAX_STATES, along, count_states, log_weights
from vicinal.models.grouping import Indices, groups
from vicinal.models.model import Model
from vicinal.models.safety import safe_in_factor, safe_on_sides
from vicinal.models.tables import MAX_VALUES, infeasible
from vicinal.wording import vertices_named


def find_obstacle(model: Model) -> str | None:
    """Why single-vertex moves may not connect the feasible states; None if they provably do.

    Raises `InputError` on finding that there is no feasible state.
    """
    model = model.folded
    if not model.factors and not model.flat_tables.has_zero.any():
        return None
    constraints = _Constraints(model)
    obstacles = [_examine(model, part, constraints) for part in constraints.parts()]
    return next(filter(None, obstacles), None)


class _Constraints:
    """The terms that forbid some allowed values, and are left after `_peel`.

    Terms are numbered with the edges first. An *entry* is a term at one of its vertices.
    """

    def __init__(self, model: Model) -> None:
        self._model, graph, tables = model, model.topology, model.flat_tables
        self._vertices, self._terms, self._safe = _entries(model)
        self._starts = np.append(0, np.bincount(self._vertices, minlength=graph.n).cumsum())
        scopes = [scope for scope, _ in model.factors]
        self._members = np.append(graph.edges, np.fromiter(chain(*scopes), np.int32))
        lengths = np.append(np.full(graph.edge_count, 2), np.fromiter(map(len, scopes), np.int64))
        self._bounds = np.append(0, lengths.cumsum())
        self._unequal = np.append(~tables.is_dense[tables.numbers], np.zeros(len(scopes), bool))
        self._live = np.zeros(len(lengths), bool)
        self._live[self._terms] = True
        self._left = np.diff(self._starts) > 0
        waiting = np.flatnonzero(self._left)
        while len(waiting):
            waiting = self._peel(waiting)

    def _peel(self, vertices: Indices) -> Indices:
        """Remove, with their terms, those that can step out of any way; returns whom that eases.

        Such a vertex has a value that satisfies all its constraints, or always has a spare colour.
        """
        starts, ends = self._starts[vertices], self._starts[vertices + 1]
        entries, firsts = spans(starts, ends), firsts_of(ends - starts)
        live = self._live[terms := self._terms[entries]]
        safe = np.bitwise_and.reduceat(np.where(live, self._safe[entries], -1), firsts)
        barred = np.add.reduceat(np.where(self._unequal[terms], 1, MAX_VALUES) * live, firsts)
        loose = (safe != 0) | (self._model.choices[vertices] >= barred + 2)
        gone = terms[live & np.repeat(loose, ends - starts)]
        self._left[vertices[loose]] = self._live[gone] = False
        eased = self._members_of(gone)
        return np.unique(eased[self._left[eased]])

    def _members_of(self, terms: Indices) -> Indices:
        return self._members[spans(self._bounds[terms], self._bounds[terms + 1])]

    def parts(self) -> list[Indices]:
        """The connected ones, by their lowest vertices. scipy would slow small jobs down."""
        live, roots = self._live[self._terms], np.arange(len(self._left))
        one, other = self._vertices[live], self._members[self._bounds[self._terms[live]]]
        while (apart := one != other).any():
            one, other = one[apart], other[apart]
            np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other).astype(np.int64))
            while ((above := roots[roots]) != roots).any():
                roots = above
            one, other = roots[one], roots[other]
        vertices = np.flatnonzero(self._left)
        return [vertices[alike] for alike in groups(roots[vertices])]

    def counts(self, vertices: Indices) -> Indices:
        starts, ends = self._starts[vertices], self._starts[vertices + 1]
        live = self._live[self._terms[spans(starts, ends)]]
        return np.add.reduceat(live, firsts_of(ends - starts))

    def rivals(self, vertex: int) -> Indices:
        """The vertices that must differ from it."""
        terms = self._terms[self._starts[vertex] : self._starts[vertex + 1]]
        ends = self._members_of(terms[self._live[terms] & self._unequal[terms]])
        return ends[ends != vertex]


def _entries(model: Model) -> tuple[Indices, Indices, Indices]:
    """In the order of their vertices: each entry's vertex, its term, and the safe values."""
    tables, bits = model.flat_tables, model.flat_weights.bits
    slots = np.flatnonzero(tables.has_zero[tables.numbers][model.edge_of_slot])
    sides = model.sides(slots)
    vertices, terms, safe = sides.own, model.edge_of_slot[slots], safe_on_sides(sides)
    if model.factors:
        items, numbers = model.flat_weights.supports
        support_of = [items[number] for number in numbers.tolist()].__getitem__
        cached = cache(safe_in_factor)
        more = [v for scope, table in model.factors for v in cached(table, *map(support_of, scope))]
        scopes = [scope for scope, _ in model.factors]
        numbers = np.repeat(np.arange(len(scopes)), list(map(len, scopes)))
        vertices = np.append(vertices, list(chain(*scopes)))
        terms = np.append(terms, model.topology.edge_count + numbers)
        safe = np.append(safe, np.array(more, bits.dtype))
    kept = np.flatnonzero(safe != bits[vertices])
    kept = kept[np.argsort(vertices[kept], kind="stable")]
    return vertices[kept], terms[kept], safe[kept]


def _examine(model: Model, part: Indices, constraints: _Constraints) -> str | None:
    sizes, named = model.choices[part].tolist(), vertices_named(model.topology, part)
    if count_states(sizes) > MAX_STATES:
        _refuse_crowded_clique(model, part, constraints)
        return (
            f"the hard constraints among {named} are too tight to show that a "
            "feasible state exists and that local moves reach them all"
        )
    supports = {vertex: model.weights[vertex].support for vertex in part.tolist()}
    feasible = log_weights(model, supports) > -np.inf
    if not feasible.any():
        raise infeasible(f"no values of {named} satisfy all their constraints")
    reached, total = _count_reached(feasible, sizes), np.count_nonzero(feasible)
    if reached == total:
        return None
    return (
        f"from one feasible state of {named}, local moves reach only {reached:,} of the {total:,}"
    )


def _count_reached(feasible: NDArray[np.bool_], sizes: list[int]) -> int:
    reached = np.zeros_like(feasible)
    reached[feasible.argmax()] = True
    count = 0
    while count < (count := int(np.count_nonzero(reached))):
        for axis in range(len(sizes)):
            view = along(reached, sizes, axis)
            view[...] = along(feasible, sizes, axis) & view.any(axis=1, keepdims=True)
    return count


def _refuse_crowded_clique(model: Model, candidates: Indices, constraints: _Constraints) -> None:
    """Look greedily for vertices that must all differ, yet have too few colours among them."""
    clique: list[int] = []
    colors: set[int] = set()
    while len(candidates):
        vertex = int(candidates[constraints.counts(candidates).argmax()])
        clique.append(vertex)
        colors.update(model.weights[vertex].support.tolist())
        if len(colors) < len(clique):
            named = vertices_named(model.topology, sorted(clique))
            raise infeasible(f"{named} must all differ, but have {len(colors)} colours")
        candidates = np.intersect1d(candidates, constraints.rivals(vertex), assume_unique=True)
