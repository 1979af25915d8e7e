"""The colour classes in which the chromatic chain takes turns."""

from vicinal.topologies.graph import Topology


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
