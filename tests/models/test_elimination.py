import math

import networkx as nx
import numpy as np
import pytest
from sampling.laws import brute_force, follows, random_factors

import vicinal
from vicinal import InputError, models
from vicinal.models.elimination import buckets
from vicinal.models.elimination.orders import find_order


@pytest.mark.parametrize("piece", [4, buckets._PIECE])
def test_samples_and_marginals_follow_the_law_however_tables_are_cut(piece, monkeypatch):
    monkeypatch.setattr(buckets, "_PIECE", piece)
    monkeypatch.setattr(buckets, "_DRAWN_AT_ONCE", 1000 * piece)
    for seed in range(10):
        sizes, factors = random_factors(np.random.default_rng(seed), zeros=0.1)
        model, joint = models.FactorGraph(sizes, factors), brute_force(sizes, factors)
        law = joint / joint.sum()
        samples = vicinal.sample(model, "elimination", chains=20_000, seed=seed).samples
        assert follows(samples, model, law.ravel())
        first = law.reshape(sizes[0], -1).sum(axis=1)
        assert models.exact(model).marginals[0] == pytest.approx(first)
        apart = np.random.default_rng(0).permuted(samples, axis=0)  # the right marginals alone
        assert not follows(apart, model, law.ravel())


def test_partition_functions_far_beyond_enumeration():
    def log_partition(model):
        return models.exact(model).log_partition

    star = math.log(2) + 1499 * math.log(2 * math.cosh(0.3))
    assert log_partition(models.ising("star:1500", 0.3)) == pytest.approx(star)
    assert log_partition(models.coloring("ring:500", 3)) == pytest.approx(500 * math.log(2))
    assert math.exp(log_partition(models.hardcore("grid:6x6"))) == pytest.approx(5_598_861)
    assert log_partition(models.ising("grid:5x9", 1e5)) == pytest.approx(
        76e5 + math.log(2), abs=1e-6
    )


def test_each_kind_of_order_wins_somewhere():
    rng, grid = (
        np.random.default_rng(0),
        nx.convert_node_labels_to_integers(nx.grid_2d_graph(18, 18)),
    )
    shuffled = nx.empty_graph(rng.permutation(len(grid)).tolist())
    shuffled.add_edges_from(grid.edges)
    assert find_order(models.ising(shuffled, 1), 2**26)  # only breadth first
    thick_tree = nx.strong_product(nx.balanced_tree(2, 6), nx.path_graph(3))
    assert find_order(models.ising(thick_tree, 1), 2**15)  # only min-fill


@pytest.mark.parametrize("graph", ["torus:64x64", "complete:40", "regular:n=5000,d=3"])
def test_wide_models_are_refused_with_the_limits(graph):
    with pytest.raises(InputError, match=r"too wide.*134,217,728 entries in a table"):
        vicinal.sample(models.ising(graph, 0.3), "elimination")


def test_a_large_model_with_no_feasible_state_is_refused():
    with pytest.raises(InputError, match="no feasible state: no values of vertices 0, 1, 2"):
        vicinal.sample(models.coloring("ring:101", 2))
