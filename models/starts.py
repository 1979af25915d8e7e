"""States that lie far apart, from which twins look for modes that the chains may have missed."""

from functools import cache

import numpy as np

from vicinal import draws
from vicinal.models.model import Model
from vicinal.models.tables import (
    Clause,
    Diagonal,
    Floats,
    Integers,
    Table,
    Weights,
    allowed_logs,
    by_axis,
    shared_values,
)

KINDS = 4
CONSTANT, OPTIMIST, CLIMBING = (slice(first, None, KINDS) for first in range(1, KINDS))


def dispersed(model: Model, count: int, stream: int) -> Integers:
    """A row each, taking turns: a random state, a constant one, the optimist's, and a random one.

    In the optimist's state, each vertex has a value that would be best if all neighbours obliged.
    """
    states = np.empty((count, model.topology.n), np.uint16, order="F")
    keys = draws.counter_keys(stream, count)
    for vertex, (own, hopes) in enumerate(zip(model.weights, _hopes(model), strict=True)):
        points, values = draws.uniforms(keys, vertex), states[:, vertex]
        values[:] = _pick(own.support, points)
        constants = np.arange(len(values[CONSTANT])) % own.q
        values[CONSTANT] = np.where(own.logs[constants] > -np.inf, constants, values[CONSTANT])
        values[OPTIMIST] = _pick(own.support[hopes >= hopes.max() - 1e-9], points[OPTIMIST])
    return states


def _pick(values: Integers, points: Floats) -> Integers:
    return values[(points * len(values)).astype(np.int64)]


def _hopes(model: Model) -> list[Floats]:
    """For each vertex and allowed value, its weight times the best that each term can give it."""
    best, start = cache(_best), cache(lambda own: own.logs[own.support])
    hopes = list(map(start, model.weights))
    for scope, table in model.terms():
        gains = best(table, *(model.weights[vertex] for vertex in scope))
        for vertex, gain in zip(scope, gains, strict=True):
            if gain is not None:
                hopes[vertex] = hopes[vertex] + gain
    return hopes


def _best(table: Table | Clause, *weights: Weights) -> list[Floats | None]:
    """For each axis, the largest entry at each allowed value; None where they are all equal."""
    if isinstance(table, Clause):
        return [None] * len(weights)
    if isinstance(table, Diagonal):
        gains = [np.where(can, table.peak, table.different) for can in shared_values(*weights)]
    else:
        gains = by_axis(np.max, allowed_logs(table, *weights))
    return [gain if np.ptp(gain) else None for gain in gains]
