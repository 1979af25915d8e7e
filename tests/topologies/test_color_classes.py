import itertools

import networkx as nx
import pytest

from vicinal.topologies.loading import load
from vicinal.topologies.structure import class_count, color_classes


def greedy_breadth_first(graph):
    network = nx.empty_graph(graph.n)
    network.add_edges_from(graph.edges.tolist())
    classes = {}
    for root in range(graph.n):
        if root not in classes:
            for vertex in [
                root,
                *(v for _, v in nx.bfs_edges(network, root, sort_neighbors=sorted)),
            ]:
                taken = {classes.get(other) for other in network[vertex]}
                classes[vertex] = next(c for c in itertools.count() if c not in taken)
    return [classes[vertex] for vertex in range(graph.n)]


@pytest.mark.parametrize(
    "spec",
    [
        *("path:1", "ring:7", "star:200", "complete:130", "torus:40x40", "torus:41x39"),
        *("gnp:n=3000,p=0.0005", "gnp:n=2000,p=0.004", "gnp:n=300,p=0.9", "regular:n=900,d=3"),
        "disk:n=1500,radius=0.06",
    ],
)
def test_classes_are_those_of_the_plain_greedy_search(spec):
    graph = load(spec)
    expected = greedy_breadth_first(graph)
    assert color_classes(graph).tolist() == expected
    assert class_count(graph) == len(set(expected))


def test_classes_are_found_once_and_cannot_be_changed():
    graph = load("ring:5")
    assert color_classes(graph) is color_classes(graph)
    with pytest.raises(ValueError, match="read-only"):
        color_classes(graph)[0] = 1
