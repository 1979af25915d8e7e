"""Factors on any number of variables, against sums over all states that share no code with them."""

import itertools

import networkx as nx
import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, brute_force, random_factors
from scipy.sparse.csgraph import connected_components

from vicinal import InputError, models
from vicinal.models.archive import load_tables, save_tables
from vicinal.models.reachability import find_obstacle


def test_law_marginals_folding_and_reachability_of_random_models():
    outcomes = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        sizes, factors = random_factors(rng, zeros=rng.choice([0, 0.3, 0.6]))
        joint = brute_force(sizes, factors)
        if not joint.any():
            with pytest.raises(InputError, match="no feasible state"):
                models.exact(models.FactorGraph(sizes, factors))
            outcomes.append("infeasible")
            continue
        model, law = models.FactorGraph(sizes, factors), joint / joint.sum()
        truth = models.exact(model)
        assert truth.partition == pytest.approx(joint.sum())
        assert truth.law == pytest.approx(law.ravel())
        assert models.exact(model.folded).law == pytest.approx(law.ravel())
        for v in sizes:
            assert truth.marginals[v] == pytest.approx(law.sum(axis=tuple(sizes.keys() - {v})))
        states = np.argwhere(joint > 0)
        assert model.feasible(np.argwhere(joint >= 0)).sum() == len(states)
        parts, _ = connected_components((states[:, None] != states).sum(axis=2) == 1)
        assert (find_obstacle(model) is None) == (parts == 1)
        outcomes.append(parts == 1)
    assert min(map(outcomes.count, [True, False, "infeasible"])) >= 5


@pytest.mark.parametrize("seed", range(4))
def test_all_chains_but_hogwild_keep_the_law(seed):
    model = models.FactorGraph(*random_factors(np.random.default_rng(seed), 0, 4, 0.2))
    lazy = models.exact_chain(model, "local-metropolis", activation=0.4)
    for chain in [lazy, *(models.exact_chain(model, name) for name in EXACT_CHAINS)]:
        assert chain.balance_error < 1e-15
        assert chain.bias < 1e-9
    assert models.exact_chain(model, "hogwild").bias > 1e-4


def test_local_metropolis_has_one_coin_for_a_factor_and_seven_terms():
    table = np.random.default_rng(0).uniform(0.5, 1, (2, 2, 2))
    model = models.FactorGraph(dict.fromkeys("abc", 2), [(("a", "b", "c"), table)])
    row = models.exact_chain(model, "local-metropolis").after(1, [0, 0, 0])
    assert row[0b111] == pytest.approx(np.prod(table.ravel()[1:] / table.max()) / 8)


def test_folding_removes_values_and_shrinks_scopes():
    table = np.ones((2, 3, 2, 2))
    table[1, 2] = 0
    model = models.FactorGraph({"a": 2, "b": 3, "c": 2, "d": 2}, [(("a", "b", "c", "d"), table)])
    folded = model.given({"a": 1}).folded
    assert folded.weights[1].support.tolist() == [0, 1]
    assert [factor.scope for factor in folded.factors] == [(1, 2, 3)]
    assert not model.given({"a": 1, "c": 0}).folded.factors


def test_dominating_sets_are_counted_right():
    graph = nx.disjoint_union_all([nx.petersen_graph(), nx.path_graph(2), nx.empty_graph(1)])
    subsets = (s for k in range(14) for s in itertools.combinations(graph, k))
    total = sum(0.5 ** len(s) for s in subsets if nx.is_dominating_set(graph, s))
    model = models.from_spec("dominating-set:fugacity=0.5", graph)
    assert models.exact(model).partition == pytest.approx(total)


def test_a_long_clause_is_not_a_table():
    model = models.dominating_set("star:200")
    assert model.feasible([[0] * 200, [1] + [0] * 199, [0] + [1] * 199]).tolist() == [0, 1, 1]
    assert find_obstacle(model) is None
    with pytest.raises(InputError, match="the largest factor has 5,000 variables"):
        models.dominating_set("star:5000")


@pytest.mark.parametrize(
    "model",
    [
        models.FactorGraph(*random_factors(np.random.default_rng(1))),
        models.dominating_set("path:5"),
    ],
    ids=repr,
)
def test_an_archive_gives_the_factors_back(model, tmp_path):
    save_tables(tmp_path / "model.npz", model)
    loaded = load_tables(tmp_path / "model.npz", model.topology, "", [])
    assert loaded.factors and (models.exact(loaded).law == models.exact(model).law).all()


@pytest.mark.parametrize(
    ("variables", "factor", "message"),
    [
        ({}, None, "variables must map"),
        ({"a": 0}, None, "variable 'a': a vertex has from 1"),
        ({1.5: 2}, None, "label must be"),
        (None, [1, 2, 3], "factor 1 must be a pair"),
        (None, ("a", [1, 2]), r"factor 1: a scope is a tuple .* \('a',\)"),
        (
            None,
            (("a", "z"), np.ones((2, 2))),
            r"factor 1 on \('a', 'z'\): there is no variable 'z'",
        ),
        (None, (("a", "a"), np.ones((2, 2))), "names variable 'a' twice"),
        (None, (("a", "b", "c"), np.ones((2, 2, 3))), r"shape \(2, 3, 2\), got \(2, 2, 3\)"),
        (None, (("a", "b", "c"), np.ones(12)), "a table with 3 axes"),
        (None, (("a", "b", "c"), -np.ones((2, 3, 2))), r"'c'\): entry \[0, 0, 0\] is negative"),
        (None, (("a", "b", "c"), np.zeros((2, 3, 2))), "factor 1 .* all zero"),
        (None, (("a",), [1, 0]), "factors on vertex 'a' multiply to zero"),
    ],
)
def test_bad_factors(variables, factor, message):
    variables = {"a": 2, "b": 3, "c": 2} if variables is None else variables
    with pytest.raises(InputError, match=message):
        models.FactorGraph(variables, [(("a",), [0, 1]), factor] if factor else [])
