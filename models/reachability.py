"""Whether a model has a feasible state, and whether local moves lead from each to every other."""

import operator
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from vicinal.models.enumeration import MAX_STATES, along, count_states, log_weights
from vicinal.models.model import Model
from vicinal.models.tables import (
    Clause,
    Diagonal,
    Factor,
    Table,
    Weights,
    allowed_logs,
    by_axis,
    infeasible,
    shared_values,
)
from vicinal.wording import vertices_named

# For each vertex: the terms that forbid some allowed values, each with the vertex's safe values.
Constraints = dict[int, dict[Factor, int]]


def find_obstacle(model: Model) -> str | None:
    """Why single-vertex moves may not connect the feasible states; None if they provably do.

    Raises `InputError` on finding that there is no feasible state.
    """
    model = model.folded
    if not model.factors and not any(table.has_zero for table in set(model.tables)):
        return None
    constraints = _constraints(model)
    _peel(model, constraints)
    obstacles = [_examine(model, part, constraints) for part in _components(constraints)]
    return next(filter(None, obstacles), None)


def safe_values(table: Table | Clause, *weights: Weights) -> list[int]:
    """For each axis, a bit for each allowed value that goes with all that the others may hold."""
    supports = [own.support for own in weights]
    safe: list[NDArray[np.bool_]]
    if not table.has_zero:
        safe = [np.ones(len(support), dtype=bool) for support in supports]
    elif isinstance(table, Clause):
        safe = [own != value for own, value in zip(supports, table.forbidden, strict=True)]
    elif isinstance(table, Diagonal):
        safe = [~shared for shared in shared_values(*weights)]
    else:
        safe = by_axis(np.all, allowed_logs(table, *weights) > -np.inf)
    return [int.from_bytes(np.packbits(row, bitorder="little"), "little") for row in safe]


def _constraints(model: Model) -> Constraints:
    constraints: Constraints = defaultdict(dict)
    cached = cache(safe_values)
    for term in model.terms():
        if term.table.has_zero:
            weights = [model.weights[vertex] for vertex in term.scope]
            safe = cached(term.table, *weights)
            if safe[0].bit_count() < len(weights[0].support):
                for vertex, values in zip(term.scope, safe, strict=True):
                    constraints[vertex][term] = values
    return dict(constraints)


def _peel(model: Model, constraints: Constraints) -> None:
    """Remove, with their constraints, the vertices that can step out of any way.

    Such a vertex has a value that satisfies all its constraints, or always has a spare colour.
    """
    waiting, queued = deque(constraints), set(constraints)
    while waiting:
        queued.remove(vertex := waiting.popleft())
        own = constraints[vertex]
        spare = len(model.weights[vertex].support) >= len(own) + 2
        if reduce(operator.and_, own.values(), -1) or (spare and all(map(_unequal, own))):
            for term in constraints.pop(vertex):
                for other in term.scope:
                    if other != vertex:
                        del constraints[other][term]
                        if other not in queued:
                            queued.add(other)
                            waiting.append(other)


def _unequal(term: Factor) -> bool:
    return isinstance(term.table, Diagonal)


def _components(constraints: Constraints) -> Iterator[list[int]]:
    seen: set[int] = set()
    for first in sorted(constraints):
        if first not in seen:
            part = [first]
            seen.add(first)
            for vertex in part:
                part += (fresh := {v for term in constraints[vertex] for v in term.scope} - seen)
                seen |= fresh
            yield sorted(part)


def _examine(model: Model, part: list[int], constraints: Constraints) -> str | None:
    supports = {vertex: model.weights[vertex].support for vertex in part}
    sizes = [len(support) for support in supports.values()]
    named = vertices_named(model.topology, part)
    if count_states(sizes) > MAX_STATES:
        _refuse_crowded_clique(model, part, constraints)
        return (
            f"the hard constraints among {named} are too tight to show that a "
            "feasible state exists and that local moves reach them all"
        )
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


def _refuse_crowded_clique(model: Model, part: list[int], constraints: Constraints) -> None:
    """Look greedily for vertices that must all differ, yet have too few colours among them."""
    clique: list[int] = []
    colors: set[int] = set()
    candidates = set(part)
    while candidates:
        vertex = max(candidates, key=lambda v: (len(constraints[v]), -v))
        clique.append(vertex)
        colors.update(model.weights[vertex].support.tolist())
        if len(colors) < len(clique):
            named = vertices_named(model.topology, sorted(clique))
            raise infeasible(f"{named} must all differ, but have {len(colors)} colours")
        unequal = filter(_unequal, constraints[vertex])
        candidates &= {other for term in unequal for other in term.scope} - {vertex}
