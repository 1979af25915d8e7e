"""Where to draw each vertex."""

from typing import Any

import numpy as np

from vicinal.topologies import positions
from vicinal.topologies.graph import Topology
from vicinal.topologies.positions import Points
from vicinal.topologies.structure import adjacency, components

PIVOTS = 30
MAX_REFINED = 300  # vertices of a component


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


def embed(graph: Topology, rng: np.random.Generator) -> Points:
    """Each component on its own with edges about 1 long, then in rows, largest first."""
    component = components(graph)
    sizes = np.bincount(component)
    order = np.lexsort((component, -sizes[component]))
    matrix = adjacency(graph)[order][:, order]
    parts, start = [], 0
    for size in np.sort(sizes)[::-1].tolist():
        if size <= 2:
            parts.append(np.eye(2)[:size] * 0.7)
        else:
            parts.append(_component(matrix[start : start + size, start : start + size], rng))
        start += size
    points = np.empty((graph.n, 2))
    points[order] = np.concatenate(_in_rows(parts))
    return points


def _component(matrix: Any, rng: np.random.Generator) -> Points:
    """Multidimensional scaling on the distances to a few random vertices."""
    from scipy.sparse.csgraph import dijkstra

    n = matrix.shape[0]
    pivots = np.arange(n) if n <= MAX_REFINED else rng.choice(n, PIVOTS, replace=False)
    hops = dijkstra(matrix, indices=pivots)
    centred = hops**2 - (hops**2).mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(centred @ centred.T)[1][:, :-3:-1]
    points = centred.T @ axes
    points *= hops.max() / np.ptp(points, axis=0).max()
    points += rng.normal(scale=0.15, size=points.shape)  # parts vertices with the same neighbours
    return _refine(points, hops) if n <= MAX_REFINED else points


def _refine(points: Points, hops: Points) -> Points:
    """Stress majorization: move the vertices until distances match hops, near ones first."""
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10, hermitian=True)
    plane = points[:, 0] + 1j * points[:, 1]
    for _ in range(min(60, 3 * len(points))):
        apart = plane[:, None] - plane
        plane = solve @ (weights * hops * apart / np.maximum(abs(apart), 1e-9)).sum(axis=1)
    return np.column_stack([plane.real, plane.imag])


def _in_rows(parts: list[Points]) -> list[Points]:
    boxes = np.array([np.ptp(part, axis=0) + 1 for part in parts])
    width = max(boxes[:, 0].max(), np.sqrt(1.3 * boxes.prod(axis=1).sum()))
    placed, x, top, bottom = [], 0.0, 0.0, 0.0
    for part, (across, down) in zip(parts, boxes.tolist(), strict=True):
        if x + across > width:
            x, top = 0.0, bottom
        placed.append(part - part.min(axis=0) + (x, top - down))
        x, bottom = x + across, min(bottom, top - down)
    return placed
