"""The transition matrix of each chain on a tiny model. Rows are the states before a round."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from vicinal.errors import InputError
from vicinal.models.enumeration import count_states
from vicinal.models.model import Model
from vicinal.models.tables import Floats, Integers
from vicinal.topologies.graph import Topology
from vicinal.topologies.structure import color_classes

MAX_METROPOLIS_TERMS = 2**24  # states × joint proposals × sets of accepting vertices


def all_states(sizes: Iterable[int]) -> Integers:
    shape = tuple(sizes)
    return np.indices(shape).reshape(len(shape), -1).T


def glauber(model: Model) -> list[Floats]:
    n = model.topology.n
    return [_redraws(model, {1 << vertex: 1 / n for vertex in range(n)})]


def chromatic(model: Model) -> list[Floats]:
    members: dict[int, int] = defaultdict(int)
    for vertex, turn in enumerate(color_classes(model.topology).tolist()):
        members[turn] |= 1 << vertex
    return [_redraws(model, {members[turn]: 1.0}) for turn in sorted(members)]


def hogwild(model: Model) -> list[Floats]:
    return [_redraws(model, {2**model.topology.n - 1: 1.0})]


def luby_glauber(model: Model) -> list[Floats]:
    return [_redraws(model, _local_maxima(model.topology))]


def _redraws(model: Model, chances: dict[int, float]) -> Floats:
    """A random set of vertices, given as a bit mask, redraws from the old state."""
    states = all_states(model.sizes)
    laws = [model.conditionals(vertex, states) for vertex in range(model.topology.n)]
    strides = len(states) // np.cumprod(model.sizes)
    rows = np.arange(len(states))[:, None]
    matrix = np.zeros((len(states), len(states)))
    for members, chance in chances.items():
        targets, weights = rows, np.full(rows.shape, chance)
        for vertex, law in enumerate(laws):
            if members >> vertex & 1:
                moves = (np.arange(law.shape[1]) - states[:, vertex, None]) * strides[vertex]
                targets = (targets[:, :, None] + moves[:, None]).reshape(len(states), -1)
                weights = (weights[:, :, None] * law[:, None]).reshape(len(states), -1)
        matrix[rows, targets] += weights
    return matrix


def _local_maxima(graph: Topology) -> dict[int, float]:
    """The law of the set of local maxima, found by revealing the ranks from the top down."""
    around = [sum(1 << int(other) for other in graph.neighbors(v)) for v in range(graph.n)]
    chances = {(0, 0): 1.0}
    for left in range(graph.n, 0, -1):
        following: dict[tuple[int, int], float] = defaultdict(float)
        for (revealed, maxima), chance in chances.items():
            for vertex in range(graph.n):
                if not revealed & (bit := 1 << vertex):
                    grown = maxima if revealed & around[vertex] else maxima | bit
                    following[revealed | bit, grown] += chance / left
        chances = following
    return {maxima: chance for (_, maxima), chance in chances.items()}


def local_metropolis(model: Model, activation: float = 1.0) -> list[Floats]:
    # A vertex of the lazy chain has one more choice, q, which stands for staying inactive.
    choices = model.sizes + (activation < 1)
    n = model.topology.n
    if count_states([*model.sizes, *choices, 2**n]) > MAX_METROPOLIS_TERMS:
        raise InputError(
            "the matrix of local-metropolis needs states × joint proposals × 2^vertices to be at "
            f"most {MAX_METROPOLIS_TERMS:,}"
        )
    states, offers = all_states(model.sizes), all_states(choices)
    chance = np.ones(len(offers))
    for weights, offer in zip(model.weights, offers.T, strict=True):
        chance *= np.append(activation * weights.law, 1 - activation)[offer]
    active = offers < model.sizes
    strides = len(states) // np.cumprod(model.sizes)
    accepts = all_states([2] * n)
    matrix = np.zeros((len(states), len(states)))
    for row, state in zip(matrix, states, strict=True):
        proposals = np.where(active, offers, state)
        outcomes = _accepting_sets(model, state, proposals, active) * chance
        targets = accepts @ ((proposals - state) * strides).T + state @ strides
        row += np.bincount(targets.ravel(), outcomes.ravel(), len(states))
    return [matrix]


def _accepting_sets(model: Model, old: Integers, new: Integers, active: np.ndarray) -> Floats:
    """For each set of vertices (rows) and joint proposal, the chance that just those accept."""
    n = model.topology.n
    chances = np.zeros((*[2] * n, len(new)))
    chances[(1,) * n] = 1.0
    for scope, table in model.terms():
        logs = np.zeros(len(new))
        for proposed in all_states([2] * len(scope))[1:]:  # all ways but that with only values
            mixed = (
                new[:, v] if takes else old[v] for v, takes in zip(scope, proposed, strict=True)
            )
            counts = active[:, np.compress(proposed, scope)].all(axis=1)
            logs += np.where(counts, table.at(*mixed) - table.peak, 0.0)
        passes, first = np.exp(logs), tuple(range(len(scope)))
        members = np.moveaxis(chances, scope, first)
        failed = members.sum(axis=first) * (1 - passes)
        members *= passes
        members[(0,) * len(scope)] += failed
    return chances.reshape(2**n, -1)
