"""Splits a graph into parts of equal load with few edges between them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.topologies.graph import Topology
from vicinal.topologies.structure import adjacency

Parts = NDArray[np.int32]

_FEW_VERTICES = 100  # per part: below that, importing scipy takes longer than it could save
_SMALL_CUT = 0.04
_SWEEPS = 24


def partition(topology: Topology, parts: int, vertex_weight: int) -> Parts:
    """Each vertex's part. A vertex's load is its degree plus `vertex_weight`.

    The graph's own order is cut into runs if that is good already, as for a grid. Otherwise a
    breadth-first order is cut too, and the better of the two is improved by swaps.
    """
    if parts == topology.n:
        return np.arange(parts, dtype=np.int32)
    weights = topology.degrees + vertex_weight
    best = _runs(np.arange(topology.n), weights, parts)
    if topology.n >= _FEW_VERTICES * parts and cut_share(topology, best) > _SMALL_CUT:
        ordered = _runs(_breadth_first(topology), weights, parts)
        best = min(best, ordered, key=lambda found: cut_share(topology, found))
        swapped = _swapped(topology, best, weights, parts)
        best = min(best, swapped, key=lambda found: cut_share(topology, found))
    used = np.bincount(best) > 0  # a hub may outweigh a whole part
    return (np.cumsum(used) - 1).astype(np.int32)[best]


def cut_share(topology: Topology, parts: Parts) -> float:
    crossing = np.count_nonzero(parts[topology.owners] != parts[topology.indices])
    return float(crossing / max(len(topology.indices), 1))


def _runs(order: NDArray[Any], weights: NDArray[Any], parts: int) -> Parts:
    middles = np.cumsum(weights[order]) - weights[order] / 2
    found = np.empty(len(order), np.int32)
    found[order] = middles * parts // weights.sum()
    return found


def _breadth_first(topology: Topology) -> NDArray[Any]:
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    return reverse_cuthill_mckee(adjacency(topology), symmetric_mode=True)


def _swapped(topology: Topology, start: Parts, weights: NDArray[Any], parts: int) -> Parts:
    """Pair the parts up, and let each pair trade equal loads of the vertices that gain most."""
    part, owners, rng = start.copy(), topology.owners, np.random.default_rng(0)
    for _ in range(_SWEEPS):
        pairs = rng.permutation(parts)[: parts // 2 * 2].reshape(-1, 2)
        partner = np.arange(parts)
        partner[pairs] = pairs[:, ::-1]
        here, there = part[owners], part[topology.indices]
        pull = (there == partner[here]).astype(np.int8) - (there == here)
        gain = np.bincount(owners, pull, topology.n)
        # Only some may move at once, or neighbours would just change places.
        willing = np.flatnonzero((gain >= 0) & (rng.random(topology.n) < 0.6))
        willing = willing[np.argsort(-gain[willing] / weights[willing], kind="stable")]
        for pair in pairs:
            sides = [willing[part[willing] == side] for side in pair]
            excess = (weights[part == pair[0]].sum() - weights[part == pair[1]].sum()) / 2
            trade = min(weights[sides[0]].sum() - excess / 2, weights[sides[1]].sum() + excess / 2)
            quotas = trade + excess / 2, trade - excess / 2
            for side, target, quota in zip(sides, pair[::-1], quotas, strict=True):
                part[side[np.cumsum(weights[side]) <= quota]] = target
    return part
