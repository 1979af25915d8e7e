"""Whether a model has a feasible state, and whether local moves lead from each to every other."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from vicinal.models.enumeration import MAX_STATES, along, count_states, log_weights
from vicinal.models.model import Model, Side, infeasible
from vicinal.models.tables import Diagonal, Weights
from vicinal.wording import vertices_named

Constraints = dict[int, dict[int, Side]]  # the edges that forbid some pair of allowed values


def find_obstacle(model: Model) -> str | None:
    """Why single-vertex moves may not connect the feasible states; None if they provably do.

    Raises `InputError` on finding that there is no feasible state.
    """
    model = model.folded
    if not any(table.has_zero for table in set(model.tables)):
        return None
    constraints = _constraints(model)
    _peel(model, constraints)
    is_safe = cache(has_safe_value)
    obstacles = [
        _examine(model, part, constraints)
        for part in _components(constraints)
        if not all(is_safe(model.weights[v], frozenset(constraints[v].values())) for v in part)
    ]
    return next(filter(None, obstacles), None)


def compatible_values(own: Weights, side: Side) -> NDArray[np.bool_]:
    """Which of a vertex's allowed values go with every allowed value across an edge."""
    if not side.table.has_zero:
        return np.ones(len(own.support), dtype=bool)
    if isinstance(side.table, Diagonal):
        return ~np.isin(own.support, side.other.support)
    return side.table.at(own.support[:, None], side.other.support).min(axis=1) > -np.inf


def has_safe_value(own: Weights, sides: frozenset[Side]) -> bool:
    """Whether some value is compatible with everything that the neighbours may hold."""
    return bool(np.all([compatible_values(own, side) for side in sides], axis=0).any())


def _constraints(model: Model) -> Constraints:
    forbids = cache(lambda own, side: not compatible_values(own, side).all())
    return {
        vertex: {
            other: side
            for (other, _), side in zip(model.around(vertex), model.sides(vertex), strict=True)
            if forbids(own, side)
        }
        for vertex, own in enumerate(model.weights)
    }


def _peel(model: Model, constraints: Constraints) -> None:
    """Remove the vertices that always have a spare colour, and so can step out of any way."""
    waiting = list(constraints)
    while waiting:
        vertex = waiting.pop()
        sides = constraints.get(vertex)
        if sides is None or (sides and len(model.weights[vertex].support) < len(sides) + 2):
            continue
        if all(isinstance(side.table, Diagonal) for side in sides.values()):
            for other in constraints.pop(vertex):
                del constraints[other][vertex]
                waiting.append(other)


def _components(constraints: Constraints) -> Iterator[list[int]]:
    seen: set[int] = set()
    for first in constraints:
        if first not in seen:
            part = [first]
            seen.add(first)
            for vertex in part:
                part += (fresh := constraints[vertex].keys() - seen)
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
        sides = constraints[vertex]
        candidates &= {u for u, side in sides.items() if isinstance(side.table, Diagonal)}
