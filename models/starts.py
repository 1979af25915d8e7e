"""States that lie far apart, from which twins look for modes that the chains may have missed."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from vicinal import draws
from vicinal.arrays import firsts_of, spans
from vicinal.models.flat import Sides
from vicinal.models.grouping import Indices, kinds, pieces
from vicinal.models.model import Model
from vicinal.models.tables import Clause, Floats, Integers, Table, Weights, allowed_logs, by_axis

KINDS = 4
CONSTANT, OPTIMIST, CLIMBING = (slice(first, None, KINDS) for first in range(1, KINDS))


def dispersed(model: Model, count: int, stream: int) -> Integers:
    """A row each, taking turns: a random state, a constant one, the optimist's, and a random one.

    In the optimist's state, each vertex has a value that would be best if all neighbours obliged.
    """
    weights, keys = model.flat_weights, draws.counter_keys(stream, count)
    best, firsts, ties = _best_values(model)
    states = np.empty((count, model.topology.n), np.uint16, order="F")
    turns = np.arange(len(keys[CONSTANT]), dtype=np.int32)
    for vertices in pieces(np.arange(model.topology.n)[:, None], 2 * count):
        points = draws.uniforms(keys + vertices.astype(np.uint64) * np.uint64(draws.GOLDEN), 0)
        values = weights.allowed(vertices, (points * weights.choices[vertices]).astype(np.int64))
        constants = turns % weights.sizes[vertices].astype(np.int32)
        np.copyto(values[:, CONSTANT], constants, where=weights.at(vertices, constants) > -np.inf)
        places = (points[:, OPTIMIST] * ties[vertices]).astype(np.int64)
        values[:, OPTIMIST] = best[firsts[vertices] + places]
        states.T[vertices[:, 0]] = values
    return states


def _best_values(model: Model) -> tuple[Indices, Indices, Indices]:
    """The optimist's values in one array, and for each vertex their start and their number.

    A value's *hope* is its weight times the best that each term can give it.
    """
    weights, sides = model.flat_weights, model.sides(slice(None))
    supports = weights.supports.numbers
    # Between equal supports, a diagonal table treats all values alike.
    sides = sides[sides.is_dense | (supports[sides.own] != supports[sides.other])]
    factor_gains = list(_factor_gains(model))
    alone = np.zeros(model.topology.n, bool)
    alone[sides.own] = alone[[vertex for vertex, _ in factor_gains]] = True
    vertices, numbers = kinds(weights.numbers, alone * np.arange(1, len(alone) + 1))
    choices = weights.choices[vertices]
    values, firsts = weights.all_allowed(vertices), firsts_of(choices)
    hopes, starts = weights.at(np.repeat(vertices, choices), values), firsts[numbers]
    for owners, gains in _edge_gains(sides):
        np.add.at(hopes, spans(starts[owners], starts[owners] + weights.choices[owners]), gains)
    for vertex, gains in factor_gains:
        hopes[starts[vertex] : starts[vertex] + len(gains)] += gains
    is_best = hopes >= np.repeat(np.maximum.reduceat(hopes, firsts), choices) - 1e-9
    ties = np.add.reduceat(is_best, firsts)
    return values[is_best], firsts_of(ties)[numbers], ties[numbers]


def _edge_gains(sides: Sides) -> Iterator[tuple[Indices, Floats]]:
    """Some sides' own ends, and their tables' largest entries at each of their allowed values."""
    examples, numbers = sides.kinds()
    some, weights = sides[examples], sides.weights
    choices = weights.choices[some.own]
    firsts, each = firsts_of(choices), some[np.repeat(np.arange(len(some)), choices)]
    same, different = sides.tables.same[each.table], sides.tables.different[each.table]
    can_agree = weights.allows(each.other, weights.all_allowed(some.own))
    gains = np.where(can_agree, np.maximum(same, different), different)
    for places, logs in some.blocks(some.is_dense):
        gains[firsts[places] + np.arange(len(logs))[:, None]] = logs.max(axis=1)
    uneven = np.maximum.reduceat(gains, firsts) > np.minimum.reduceat(gains, firsts)
    for places in pieces(np.flatnonzero(uneven[numbers]), choices.max(initial=0)):
        starts = firsts[numbers[places]]
        yield sides.own[places], gains[spans(starts, starts + choices[numbers[places]])]


def _factor_gains(model: Model) -> Iterator[tuple[int, Floats]]:
    best = cache(_best)
    for scope, table in model.factors:
        if not isinstance(table, Clause):
            gains = best(table, *(model.weights[vertex] for vertex in scope))
            yield from ((scope[axis], gain) for axis, gain in gains)


def _best(table: Table, *weights: Weights) -> list[tuple[int, Floats]]:
    """The axes along which the largest entry varies, each with that entry at its allowed values."""
    gains = by_axis(np.max, allowed_logs(table, *weights))
    return [(axis, gain) for axis, gain in enumerate(gains) if np.ptp(gain)]
