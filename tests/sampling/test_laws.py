"""Samples that travelled over sockets, against exact laws."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, NAMES, follows, random_factors, random_model, reference

import vicinal
from vicinal import models
from vicinal.orchestrator.sampling import dealing, launching
from vicinal.orchestrator.sampling.dealing import coin_secrets
from vicinal.orchestrator.sampling.settings import Settings


def agreement_with_reference(name, algorithm):
    """Whether the samples follow the known laws after 1 and 3 rounds and in the long run."""
    model, known = reference(name)
    options = {"chains": 30_000, "init": known["start"], "seed": 1, "workers": 0}
    early = vicinal.sample(model, algorithm, rounds=1, draws=2, thin=2, **options)
    late = vicinal.sample(model, algorithm, rounds=150, **options)
    assert early.stats["tcp_connections"] == model.topology.edge_count
    return [
        follows(early.samples[:, 0], model, known["after"][algorithm]["1"]),
        follows(early.samples[:, 1], model, known["after"][algorithm]["3"]),
        follows(late.samples, model, known["gibbs"]),
    ]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("algorithm", ["luby-glauber", "local-metropolis", "glauber"])
def test_the_reference_laws(name, algorithm):
    assert agreement_with_reference(name, algorithm) == [True, True, True]


@pytest.mark.parametrize("name", NAMES)
def test_hogwild_follows_its_own_law_but_not_the_models(name):
    assert agreement_with_reference(name, "hogwild") == [True, True, False]


def test_private_coins_are_caught(monkeypatch):
    def private_secrets(model, seed):
        return coin_secrets(model, seed) ^ model.topology.owners.astype(np.uint64) * 2**40

    monkeypatch.setattr(dealing, "coin_secrets", private_secrets)
    with pytest.raises(vicinal.NodeFailed, match="vertices 0, 1 disagree on their shared coins"):
        agreement_with_reference("ising-triangle", "local-metropolis")
    monkeypatch.setattr(vicinal.Network, "faults_seen", True)  # which excuses a disagreement
    # The long-run bias is too small to rely on; the early laws expose them.
    assert agreement_with_reference("ising-triangle", "local-metropolis")[:2] == [False, False]


TRIPLE = models.FactorGraph(
    {"a": 2, "b": 3, "c": 2, "d": 2},
    [
        (("c", "a", "b"), np.random.default_rng(1).uniform(0.6, 1, (2, 2, 3)) ** 2),
        (("c", "d"), [[1, 0.6], [0, 1]]),
        (("a",), [1, 2]),
    ],
)


@pytest.mark.parametrize("algorithm", [*EXACT_CHAINS, "hogwild"])
def test_the_laws_after_one_and_three_rounds_with_a_factor_on_three_variables(algorithm):
    options = {"chains": 60_000, "init": [1, 2, 0, 1], "seed": 1, "workers": 0}
    result = vicinal.sample(TRIPLE, algorithm, rounds=1, draws=2, thin=2, **options)
    assert result.stats["tcp_connections"] == 4
    for other in [*EXACT_CHAINS, "hogwild"]:
        chain = models.exact_chain(TRIPLE, other)
        for draw, rounds in enumerate([1, 3]):
            law = chain.after(rounds, options["init"])
            assert follows(result.samples[:, draw], TRIPLE, law) == (other == algorithm)
    if algorithm == "local-metropolis":
        assert list(result.coins) == [("c", "d"), ("a", "b", "c")]
        assert 0 < result.coins["c", "a", "b"].passes < result.coins["a", "b", "c"].flips == 180_000


def with_lists(graph, lists):
    nx.set_node_attributes(graph, lists, "colors")
    return graph


# Between them these reach every kernel, in each of its branches.
SHAPES = {
    "two values": models.ising("complete:4", 0.4, field=0.2),
    "two values, hard": models.hardcore("star:5", 1.7),
    "two values, all ruled out": models.coloring("path:4", 2),
    "two values, unlike edges": models.ising("ring:3", {(0, 1): 1, (1, 2): -0.5, (0, 2): 0}),
    "repelling": models.potts("complete:4", 5, -0.7),
    "attracting": models.potts("star:4", 5, 1.2),
    "both, uneven weights": models.MRF(
        "path:3",
        [1, 9, 0, 3, 2, 0.1],
        {(0, 1): 1 + 3 * np.eye(6), (1, 2): 1 - 0.8 * np.eye(6)},
    ),
    "few colours": models.coloring("star:4", 3),
    "a byte per value": models.potts("path:2", 23, -1),
    "lists": models.coloring(with_lists(nx.cycle_graph(3), {0: [1, 6], 1: [0, 1, 2, 3, 6]}), 7),
    "unequal domains": models.MRF("path:3", None, {(0, 1): 1 - np.eye(3, 7), (1, 2): np.tri(7, 4)}),
    "dense": random_model(np.random.default_rng(5), zeros=0.4),
    "factors": models.FactorGraph(*random_factors(np.random.default_rng(2), 0.2, 4, 0.3)),
    "clauses": models.dominating_set("path:4", 0.7),
    "many values": models.MRF("path:2", np.arange(30) % 7, 1 + 9 * np.eye(30)),
}


@pytest.mark.parametrize("model", SHAPES.values(), ids=SHAPES)
def test_each_shape_of_table_follows_the_transition_matrix(model):
    start = [weights.support[0] for weights in model.weights]
    start[0] = model.weights[0].support[-1]
    cases = [(name, None) for name in [*EXACT_CHAINS, "hogwild"]] + [("local-metropolis", 0.6)]
    for algorithm, activation in cases:
        law = models.exact_chain(model, algorithm, activation).after(3, start)
        options = {"chains": 60_001, "init": start, "activation": activation, "workers": 0}
        result = vicinal.sample(model, algorithm, rounds=3, seed=2, **options)
        assert follows(result.samples, model, law), algorithm


QUICK_FOR_TWINS = ("two values", "few colours", "factors", "clauses", "many values")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK_FOR_TWINS)) for n in SHAPES]
)
def test_twins_follow_the_chains_law_too(name):
    """With a start of their own, so that a twin that copied its chain would be caught."""
    model = SHAPES[name]
    low, high = np.array([weights.support[[0, -1]] for weights in model.folded.weights]).T
    starts = launching.Starts(40_000, low[None], np.tile(high, (40_000, 1)))
    for algorithm, activation in [
        ("luby-glauber", None),
        ("chromatic", None),
        ("local-metropolis", 0.7),
    ]:
        settings = Settings(algorithm, activation=activation, network={"seed": 1, "workers": 0})
        with launching.launch_ensemble(model.folded, settings, starts) as pairs:
            now = pairs.advance(2)
        twins = replace(now, reports=[own | {"values": own["twins"]} for own in now.reports]).states
        chain = models.exact_chain(model, algorithm, activation)
        assert follows(twins, model, chain.after(2, high)), algorithm
        assert follows(now.states, model, chain.after(2, low)), algorithm


@pytest.mark.parametrize("q", [2, 3, 30])
def test_twins_agree_as_often_as_their_conditionals_allow(q):
    model = models.MRF("path:2", 1 + np.arange(q) % 3, 1 + q * np.eye(q))
    starts = launching.Starts(40_000, np.zeros((1, 2), int), np.ones((40_000, 2), int))
    settings = Settings("chromatic", network={"seed": 1, "workers": 0})
    with launching.launch_ensemble(model, settings, starts) as pairs:
        apart = pairs.advance(1).differences.by_vertex[0] / 40_000
    one, other = model.conditionals(0, np.array([[0, 0], [1, 1]]))
    assert apart == pytest.approx(abs(one - other).sum() / 2, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
def test_evidence_gives_the_conditional_law(algorithm):
    prior = models.coloring("ring:5", 4)
    law = models.exact(prior).law.reshape(prior.sizes) * (np.indices(prior.sizes)[0] == 2)
    result = vicinal.sample(prior.given({0: 2}), algorithm, chains=10_000, seed=3, workers=0)
    assert follows(result.samples, prior, law.ravel() / law.sum())


@pytest.mark.parametrize("algorithm", ["luby-glauber", "chromatic"])
def test_65536_values(algorithm):
    options = {"chains": 20_000, "seed": 1, "workers": 0}
    a, b = vicinal.sample(models.potts("path:2", 65536, 11), algorithm, **options).samples.T
    assert (a == b).mean() == pytest.approx(np.exp(11) / (np.exp(11) + 65535), abs=0.015)
    assert a.mean() == pytest.approx(32767.5, abs=600)


@pytest.mark.slow
def test_ising_on_a_torus():
    model = models.ising("torus:16x16", 0.3)
    result = vicinal.sample(model, "chromatic", chains=2048, rounds=80, seed=1, workers=0)
    u, v = model.topology.edges.T
    assert (result.samples[:, u] == result.samples[:, v]).mean() == pytest.approx(0.676, abs=0.003)


def test_a_hub_with_extreme_tables_neither_underflows_nor_overflows():
    leaves = range(1, 1501)
    tables = [[[1e-9, 1e-9], [2e-9, 2e-9], [1e4, 1e4]], [[2e4, 2e4], [1e4, 1e4], [2e-9, 2e-9]]]
    model = models.MRF("star:1501", {0: [1, 2, 5]}, {(0, v): tables[v % 2] for v in leaves})
    result = vicinal.sample(model, "chromatic", chains=2000, rounds=1, seed=1, workers=0)
    assert result.marginals[0] == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.04)


@pytest.mark.parametrize("model", [SHAPES["two values"], SHAPES["repelling"]], ids=repr)
@pytest.mark.parametrize("algorithm", [*EXACT_CHAINS])
def test_chains_are_independent_of_each_other(model, algorithm):
    result = vicinal.sample(model, algorithm, chains=2**17, rounds=3, init=0, seed=1, workers=0)
    moved = (result.samples[:, 0] > 0) - (result.samples[:, 0] > 0).mean()
    spectrum = np.abs(np.fft.rfft(moved)) ** 2
    correlations = np.fft.irfft(spectrum)[1:] / (moved @ moved)  # at every distance between chains
    assert np.abs(correlations).max() < 6 / np.sqrt(len(moved))
