import math

import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, NAMES, random_model, reference

from vicinal import InputError, models
from vicinal.topologies.structure import color_classes


@pytest.mark.parametrize("name", NAMES)
def test_every_reference_value(name):
    model, known = reference(name)
    assert models.exact(model).law == pytest.approx(known["gibbs"], abs=1e-9)
    assert models.influence(model) == pytest.approx(np.array(known["influence"]), abs=1e-9)
    assert models.total_influence(model) == pytest.approx(known["total_influence"], abs=1e-9)
    assert models.exact_chain(model, "hogwild").bias == pytest.approx(known["hogwild_bias"])
    for algorithm, rounds in known["mixing_time"].items():
        assert models.exact_chain(model, algorithm).mixing_time == rounds
    for algorithm, laws in known["after"].items():
        chain = models.exact_chain(model, algorithm)
        for rounds, law in laws.items():
            assert chain.after(int(rounds), known["start"]) == pytest.approx(law, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_all_chains_but_hogwild_keep_the_law(seed):
    model = random_model(np.random.default_rng(seed), zeros=0.3)
    lazy = models.exact_chain(model, "local-metropolis", activation=0.4)
    for chain in [lazy, *(models.exact_chain(model, name) for name in EXACT_CHAINS)]:
        assert chain.matrix.sum(axis=1) == pytest.approx(1)
        assert chain.balance_error < 1e-15
        assert chain.bias < 1e-9


def test_partition_functions_known_in_closed_form():
    assert models.exact(models.coloring("ring:7", 4)).partition == pytest.approx(3**7 - 3)
    assert models.exact(models.hardcore("path:10")).partition == pytest.approx(144)
    ring = (2 * math.cosh(0.7)) ** 9 + (2 * math.sinh(0.7)) ** 9
    assert models.exact(models.ising("ring:9", 0.7)).partition == pytest.approx(ring)
    potts = 5 * (math.exp(-2) + 4) ** 3
    assert models.exact(models.potts("star:4", 5, -2)).partition == pytest.approx(potts)


def test_strong_couplings_do_not_overflow():
    truth = models.exact(models.ising("ring:4", 1000))
    assert truth.log_partition == pytest.approx(4000 + math.log(2))
    assert truth.law[[0, -1]] == pytest.approx([0.5, 0.5])


def test_fixed_vertices_do_not_count_toward_the_limit():
    model = models.ising("star:100", 0.01).given(dict.fromkeys(range(1, 100), 1))
    truth = models.exact(model)
    assert truth.marginals[0][1] == pytest.approx(1 / (1 + math.exp(-2 * 0.99)))
    assert truth.partition == pytest.approx(2 * math.cosh(0.99))


def test_a_frozen_chain_never_mixes():
    chain = models.exact_chain(models.coloring("complete:3", 3), "glauber")
    assert chain.mixing_time is None
    assert chain.bias == pytest.approx(5 / 6)


def test_the_chromatic_mixing_time_is_the_first_round_that_is_close_enough():
    model = models.ising("complete:3", 0.8)
    chain = models.exact_chain(model, "chromatic")

    def distance(rounds):
        laws = [chain.after(rounds, start) for start in np.ndindex(2, 2, 2)]
        return max(abs(law - chain.law).sum() / 2 for law in laws)

    assert distance(chain.mixing_time) <= 1 / (2 * math.e) < distance(chain.mixing_time - 1)


@pytest.mark.parametrize(("graph", "count"), [("torus:4x6", 2), ("tree:n=40", 2), ("ring:7", 3)])
def test_colour_classes_are_proper_and_few(graph, count):
    topology = models.ising(graph, 0).topology
    classes = np.array(color_classes(topology))
    assert (classes[topology.edges[:, 0]] != classes[topology.edges[:, 1]]).all()
    assert classes.max() + 1 == count


def test_large_models_are_refused_with_the_limit():
    with pytest.raises(InputError, match=r"about 10\^30 states.*4,194,304"):
        _ = models.exact(models.ising("ring:100", 0.1)).law
    with pytest.raises(InputError, match=r"2,048 states.*1,024"):
        models.exact_chain(models.ising("ring:11", 0.1), "glauber")
    with pytest.raises(InputError, match="matrix of local-metropolis"):
        models.exact_chain(models.ising("ring:10", 0.1), "local-metropolis")


def test_exact_answers_are_short_in_a_notebook():
    model = models.hardcore("ring:4")
    assert "7 feasible states" in repr(models.exact(model))
    assert repr(models.exact_chain(model, "glauber")).startswith("<ExactChain on the 16 states")


@pytest.mark.parametrize(
    ("states", "cause"),
    [
        ([[0, 1, 0]], "each of the 2 vertices"),
        ([[0, 1], [0, 7]], "vertex 1 has the values 0 to 2, got 7"),
        ([[-1, 1]], "vertex 0 has the values 0 to 2, got -1"),
        ([[0, 0.5]], "whole numbers"),
        ([[0, math.inf]], "whole numbers"),
        ([[0, 1], [0]], "equal length"),
    ],
)
def test_states_that_are_not_the_models_are_refused(states, cause):
    model = models.coloring("path:2", 3)
    with pytest.raises(InputError, match=cause):
        model.feasible(states)
    with pytest.raises(InputError, match=cause):
        models.compare(states, models.exact(model))


def test_a_comparison_takes_lists_but_needs_rows_and_a_law():
    truth = models.exact(model := models.coloring("path:2", 2))
    assert models.compare([[0, 1], [1.0, 0]], truth).distance == 0
    for samples in (np.zeros((0, 2), int), np.zeros((3, 3, 2), int)):
        with pytest.raises(InputError, match="a row for each sample"):
            models.compare(samples, truth)
    with pytest.raises(InputError, match="truth must come from"):
        models.compare([[0, 1]], model)
