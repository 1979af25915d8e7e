"""Where to draw each vertex."""

import numpy as np

from vicinal.topologies import positions
from vicinal.topologies.drawing.embedding import embed
from vicinal.topologies.graph import Topology
from vicinal.topologies.positions import Points
from vicinal.topologies.structure import adjacency


def layout(graph: Topology, seed: int = 0) -> Points:
    """An (n, 2) array with y upwards, in no fixed range.

    It holds the real positions if at least half the vertices have one (x and y, or longitude and
    latitude), else the shape of a spec, else a seeded layout.
    """
    rng = np.random.default_rng(seed)
    if has_positions(graph):
        return _fill_gaps(graph, positions.known(graph)[0][:, :2].copy(), rng)
    each = np.arange(graph.n)
    match graph.shape:
        case ("rows", width):
            return np.column_stack([each % width, -(each // width)]).astype(float)
        case ("ring", in_centre):
            return _polar(each >= in_centre, (each - in_centre) / max(1, graph.n - in_centre))
        case ("tree", branching):
            return _tree(graph.n, branching)
    return embed(graph, rng)


def has_positions(graph: Topology) -> bool:
    """Whether `layout` gives real positions."""
    return 2 * int(np.isfinite(positions.known(graph)[0][:, 0]).sum()) >= graph.n


def _polar(radius: np.ndarray, turns: np.ndarray) -> Points:
    angle = 2 * np.pi * turns
    return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])


def _tree(n: int, branching: int) -> Points:
    """The root in the centre, and each level on a circle."""
    depth, turns = np.zeros(n), np.zeros(n)
    start, width = 0, 1
    while start < n:
        level = np.arange(start, min(n, start + width))
        depth[level] = depth[start - 1] + 1 if start else 0
        turns[level] = (level - start + 0.5) / width
        start, width = start + width, width * min(branching, n)
    return _polar(depth, turns)


def _fill_gaps(graph: Topology, points: Points, rng: np.random.Generator) -> Points:
    """A vertex with no position goes beside its neighbours, or else under the drawing."""
    missing = np.isnan(points[:, 0])
    if not missing.any():
        return points
    low, high = points[~missing].min(axis=0), points[~missing].max(axis=0)
    step, matrix = 0.04 * (float((high - low).max()) or 1.0), adjacency(graph)
    for _ in range(20):
        placed = matrix @ ~missing
        if not (ready := missing & (placed > 0)).any():
            break
        centres = (matrix @ np.nan_to_num(points))[ready] / placed[ready, None]
        points[ready] = centres + step * _polar(np.ones(len(centres)), rng.random(len(centres)))
        missing &= ~ready
    points[missing, 0] = low[0] + np.linspace(0, 25 * step, missing.sum())
    points[missing, 1] = low[1] - 2 * step
    return points
