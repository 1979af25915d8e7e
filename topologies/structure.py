"""Facts about a graph's shape: components, colour classes, and a summary."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.topologies.graph import Topology


def adjacency(graph: Topology) -> Any:
    """The graph as a scipy sparse array."""
    from scipy.sparse import csr_array

    entries = np.ones(len(graph.indices)), graph.indices, graph.indptr.astype(np.int32)
    return csr_array(entries, shape=(graph.n, graph.n))


def components(graph: Topology) -> NDArray[np.int32]:
    """The number of each vertex's connected component."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(adjacency(graph), directed=False)[1]


def describe(graph: Topology) -> dict[str, Any]:
    sizes = np.bincount(components(graph))
    return {
        "name": graph.name,
        "vertices": graph.n,
        "edges": graph.edge_count,
        "components": len(sizes),
        "largest_component": int(sizes.max()),
        "isolated": int(np.count_nonzero(graph.degrees == 0)),
        "degree": _spread(graph.degrees),
        "delivery": None if graph.delivery is None else _spread(graph.delivery),
        "vertex_attributes": sorted({str(key) for at in graph.attrs.values() for key in at}),
        "edge_attributes": sorted({str(key) for at in graph.edge_attrs.values() for key in at}),
        "notes": graph.notes,
    }


def _spread(values: NDArray[Any]) -> dict[str, float] | None:
    if not len(values):
        return None
    return {"min": values.min().item(), "mean": float(values.mean()), "max": values.max().item()}


def color_classes(graph: Topology) -> list[int]:
    """A class for each vertex, different for neighbours; two classes if the graph is bipartite.

    Greedy in breadth-first order, which takes linear time and at most Δ + 1 classes.
    """
    classes = [-1] * graph.n
    queued = [False] * graph.n
    for root in range(graph.n):
        queue = [] if queued[root] else [root]
        queued[root] = True
        for vertex in queue:
            neighbors = graph.neighbors(vertex).tolist()
            taken = {classes[other] for other in neighbors}
            classes[vertex] = next(c for c in range(len(taken) + 1) if c not in taken)
            for other in neighbors:
                if not queued[other]:
                    queued[other] = True
                    queue.append(other)
    return classes
