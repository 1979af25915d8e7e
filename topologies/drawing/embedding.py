"""A layout from hop distances alone. Force-directed ones take quadratic time per step."""

from typing import Any

import numpy as np

from vicinal.topologies.graph import Topology
from vicinal.topologies.positions import Points
from vicinal.topologies.structure import adjacency, components

PIVOTS = 30
MAX_REFINED = 300  # vertices of a component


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
