import itertools
import math
import subprocess
import sys
from collections import Counter

import networkx as nx
import pytest

from vicinal.errors import InputError
from vicinal.topologies.loading import load, topology


def row_by_row(graph):
    return nx.convert_node_labels_to_integers(graph, ordering="sorted")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("path:1", nx.path_graph(1)),
        ("path:5", nx.path_graph(5)),
        ("ring:2", nx.path_graph(2)),
        ("ring:10", nx.cycle_graph(10)),
        ("star:5", nx.star_graph(4)),
        ("complete:5", nx.complete_graph(5)),
        ("grid:4x6", row_by_row(nx.grid_2d_graph(4, 6))),
        ("Torus: 3X5", row_by_row(nx.grid_2d_graph(3, 5, periodic=True))),
        ("torus:1x2", nx.path_graph(2)),
        ("tree:n=31", nx.balanced_tree(2, 4)),
        ("tree:n=11,branching=3", nx.full_rary_tree(3, 11)),
        ("gnp:n=6,p=1", nx.complete_graph(6)),
        ("gnp:n=6,p=0", nx.empty_graph(6)),
    ],
)
def test_specs_match_networkx(spec, expected):
    graph = topology(spec)
    assert list(graph) == list(range(len(expected)))
    assert nx.utils.edges_equal(graph.edges, expected.edges)


@pytest.mark.parametrize("degree", [0, 4, 27, 29])
def test_regular_graphs_are_regular(degree):
    assert set(load(f"regular:n=30,d={degree}").degrees) == {degree}


def test_gnp_joins_every_pair_equally_often(edges):
    counts = Counter(e for seed in range(400) for e in edges(load(f"gnp:n=5,p=0.25,seed={seed}")))
    assert set(counts) == set(itertools.combinations(range(5), 2))
    assert all(65 < count < 135 for count in counts.values())  # 100, within four deviations


def test_disk_joins_exactly_the_pairs_in_range():
    graph = topology("disk:n=60,radius=20,side=100")
    at = dict(graph.nodes(data="pos"))
    near = {(u, v) for u, v in itertools.combinations(graph, 2) if math.dist(at[u], at[v]) <= 20}
    assert near
    assert set(graph.edges) == near


@pytest.mark.parametrize("spec", ["regular:n=20,d=3", "gnp:n=20,p=0.3", "disk:n=20,radius=0.3"])
def test_random_specs_take_their_own_seed(spec, edges):
    assert edges(load(spec)) == edges(load(spec + ",seed=0")) != edges(load(spec + ",seed=1"))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("rnig:5", "did you mean 'ring'"),
        ("ring", "needs n="),
        ("ring:0", "at least 1"),
        ("ring:2.5", "whole number"),
        ("grid:4", "ROWSxCOLUMNS"),
        ("gnp:n=5,p=1.5", "at most 1"),
        ("gnp:n=5,p=0.5,seed=-1", "at least 0"),
        ("regular:n=5,d=3", "even"),
        ("disk:n=5", "needs radius="),
        ("complete:1000000", "needs about .* TiB of memory"),
        ("gnp:n=10000000,p=0.5", "of memory"),
        ("torus:2000000000x2000000000", "of memory"),
    ],
)
def test_bad_specs_name_the_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        load(spec)


def test_deterministic_specs_stay_light():
    script = """
import sys
from vicinal.topologies.loading import load
for spec in "path:3 ring:3 star:3 complete:3 grid:3x3 torus:3x3 tree:3".split():
    graph = load(spec)
    assert isinstance(graph.labels, range) and not graph.attrs
print([name for name in ("networkx", "scipy") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
