import math

import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, reference

import vicinal
from vicinal import InputError, NotMixed, models
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.orchestrator.sampling.stopping import refuse_hubs


def sample(model, *algorithm, **options):
    return vicinal.sample(model, *algorithm, seed=1, workers=0, **options)


def test_proofs_run_as_long_as_their_bounds_say():
    model, known = reference("hardcore-square")
    alpha, target = known["total_influence"], math.log(1e-3 / 4)
    expected = {
        "luby-glauber": math.ceil(target / math.log(1 - (1 - alpha) / 3)),
        "glauber": math.ceil(target / math.log(1 - (1 - alpha) / 4)),
        "chromatic": 2 * math.ceil(target / math.log(alpha)),
    }
    for algorithm, rounds in expected.items():
        result = sample(model, algorithm, chains=20_000)
        assert (result.verdict, result.rounds, result.stats["rounds"]) == ("proved", rounds, rounds)
        assert result.check().passed


def test_a_proof_that_is_too_long_gives_way_to_the_check():
    model, _ = reference("hardcore-square")
    result = sample(model, tolerance=1e-30, max_rounds=100)
    assert (result.verdict, result.rounds) == ("checked", 64)


def test_a_loose_proof_still_gives_feasible_samples():
    model = models.coloring("path:2", 50)
    result = sample(model, "glauber", init=0, tolerance=0.99, chains=5000)
    assert model.feasible(result.samples).all()


@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
def test_checked_samples_follow_the_law(algorithm):
    result = sample(models.hardcore("ring:4", 1.5), algorithm, chains=5000, init=1)
    assert result.verdict == "checked"
    assert result.check().passed


def test_one_chain_runs_beside_enough_others():
    result = sample(models.coloring("ring:6", 1000), "local-metropolis", chains=1)
    assert result.samples.shape == (1, 6)
    assert (result.verdict, result.stats["chains_run"]) == ("checked", 1024)


@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
@pytest.mark.parametrize("options", [{}, {"chains": 1}, {"init": 0}], ids=repr)
@pytest.mark.parametrize(
    "model", [models.ising("complete:5", 3, 0.1), models.potts("complete:4", 1000, 9)], ids=repr
)
def test_frozen_chains_are_refused(model, algorithm, options):
    with pytest.raises(NotMixed, match=r"after 128 rounds.* worst at vertices \d.*Try"):
        sample(model, algorithm, max_rounds=128, **options)


def test_the_default_limit_is_cut_short_when_nothing_thaws():
    with pytest.raises(
        NotMixed, match=r"after 512 rounds.*frozen. Try a larger max_rounds or weak"
    ):
        sample(models.ising("path:2", 9), "chromatic")


def test_it_is_cut_later_if_few_chains_are_trapped():
    table = np.full((14, 14), 1e-15)
    table[0, :-1] = table[:-1, 0] = 1e-6
    table[0, 0] = table[-1, -1] = 1
    with pytest.raises(NotMixed, match=r"after 2,048 rounds.*frozen"):
        sample(models.MRF("path:2", pairwise=table), "chromatic")


def test_a_chain_that_is_slow_but_in_time_is_not_cut_short():
    result = sample(models.ising("path:2", 2.7), "chromatic")
    assert result.rounds > 512
    assert result.check().passed


def test_a_hub_that_luby_glauber_hardly_redraws_is_refused_at_once():
    model = models.ising("star:600", 0.01)
    with pytest.raises(NotMixed, match=r"vertex 0, of degree 599, only once in 600.*chromatic"):
        sample(model)
    with pytest.raises(NotMixed, match="after 2 rounds"):
        sample(model, max_rounds=2)
    refuse_hubs(model.given({0: 1}).folded, Settings())


def test_a_mode_that_only_constant_starts_reach_is_noticed():
    """Nearly all the mass is on "all equal", which random starts never find."""
    with pytest.raises(NotMixed):
        sample(models.potts("complete:8", 65536, 4), "chromatic", max_rounds=64)


def test_an_init_in_a_mode_of_its_own_is_noticed():
    """Nearly all the mass is on (1, 2, 3, ...), which no dispersed start finds."""
    q, n = 200, 6
    pairwise = {}
    for u, v in zip(*np.triu_indices(n, 1), strict=True):
        pairwise[u, v] = np.ones((q, q))
        pairwise[u, v][u + 1, v + 1] = 300
    with pytest.raises(NotMixed):
        model = models.MRF(f"complete:{n}", pairwise=pairwise)
        sample(model, "chromatic", chains=1, init=range(1, n + 1), max_rounds=64)


@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
@pytest.mark.parametrize("graph", ["complete:3", "ring:10"])
def test_three_colours_on_a_cycle_are_refused(graph, algorithm):
    with pytest.raises(NotMixed, match="local moves reach only"):
        sample(models.coloring(graph, 3), algorithm)


@pytest.mark.parametrize("rounds", [None, 5])
def test_a_model_with_no_feasible_state_is_refused(rounds):
    with pytest.raises(InputError, match="no feasible state"):
        sample(models.coloring("complete:4", 3), rounds=rounds)


def test_an_init_that_the_weights_rule_out_voids_the_proof():
    model = models.MRF("path:2", [0, 1, 1], [[0, 0, 0], [0, 1, 1], [0, 1, 1]])
    assert sample(model).verdict == "proved"
    with pytest.raises(NotMixed, match="probability zero"):
        sample(model, init=0, max_rounds=64)
