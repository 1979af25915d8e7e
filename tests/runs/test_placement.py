import networkx as nx
import numpy as np
import pytest

from vicinal.orchestrator.deploy.placement import cut_share, partition
from vicinal.topologies.loading import load


def power_law_with_a_hub():
    graph = nx.barabasi_albert_graph(6000, 2, seed=1)
    graph.add_edges_from((0, v) for v in range(1, 6000, 4))
    return graph


@pytest.mark.parametrize("parts", [2, 5])
@pytest.mark.parametrize(
    "source, most",
    [("disk:n=5000,radius=0.03", 0.1), (power_law_with_a_hub, 0.7), ("torus:100x100", 0.04)],
)
def test_parts_are_even_and_cut_far_fewer_edges_than_chance(source, most, parts):
    topology = load(source() if callable(source) else source)
    found = partition(topology, parts, vertex_weight=1)
    loads = np.bincount(found, topology.degrees + 1)
    assert len(loads) == parts
    assert loads.max() < 1.05 * loads.mean()
    assert cut_share(topology, found) < most * (1 - 1 / parts)
