import math

import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, reference

import vicinal
from vicinal import InputError, NotMixed, models
from vicinal.models import starts
from vicinal.orchestrator.sampling import method
from vicinal.orchestrator.sampling.twins import dispersed_starts


def sample(model, *algorithm, **options):
    return vicinal.sample(model, *algorithm, seed=1, workers=0, **options)


@pytest.fixture(params=["exact twins", "dispersed twins"])
def twins(request, monkeypatch):
    """Small models stand in for wide ones."""
    if request.param == "dispersed twins":
        monkeypatch.setattr(method, "CHEAP", 0)
    return request.param


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (models.ising("ring:6", 0.1), {}, ("luby-glauber", "proved")),
        (models.hardcore("ring:6", 2), {"draws": 2, "faults": []}, ("elimination", "exact")),
        (models.hardcore("ring:6", 2), {"init": 0}, ("luby-glauber", "checked")),
        (models.hardcore("ring:6", 2), {"rounds": 3}, ("luby-glauber", "unchecked")),
        (models.hardcore("ring:6", 2), {"workers": 0}, ("luby-glauber", "checked")),
        (models.coloring("regular:n=40,d=6", 10), {"chains": 9}, ("chromatic", "checked")),
    ],
)
def test_what_auto_picks(model, options, expected):
    result = vicinal.sample(model, seed=1, **options)
    assert (result.algorithm, result.verdict) == expected


def test_local_metropolis_is_proved_on_hardcore():
    result = sample(models.hardcore("ring:6", 0.3), "local-metropolis", chains=20_000, init=1)
    rounds = math.ceil(math.log(1e-3 / (6 * 1.3**2)) / math.log(1 - 0.4 / 1.3**3))
    assert (result.verdict, result.rounds) == ("proved", rounds)
    assert result.check().passed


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
    result = sample(model, tolerance=1e-30, max_rounds=200)
    assert result.verdict == "checked"


def test_a_loose_proof_still_gives_feasible_samples():
    model = models.coloring("path:2", 50)
    result = sample(model, "glauber", init=0, tolerance=0.99, chains=5000)
    assert model.feasible(result.samples).all()


@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
def test_checked_samples_follow_the_law(algorithm, twins):
    result = sample(models.hardcore("ring:4", 1.5), algorithm, chains=5000, init=1)
    assert result.verdict == "checked"
    assert f"by round {result.rounds // 2:,}" in result.reason
    assert ("below about 0.0006" if twins == "exact twins" else "blind to a mode") in result.reason
    assert result.check().passed


def test_a_run_stops_at_twice_the_round_in_which_the_last_pair_met():
    model = models.ising("ring:5", 0.7)
    rounds = sample(model).rounds
    assert sample(model, max_rounds=rounds).rounds == rounds
    with pytest.raises(NotMixed):
        sample(model, max_rounds=rounds - 1)


def test_one_chain_runs_beside_enough_others():
    result = sample(models.coloring("ring:6", 1000), "local-metropolis", chains=1)
    assert result.samples.shape == (1, 6)
    assert (result.verdict, result.stats["chains_run"]) == ("checked", 1024)


@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
@pytest.mark.parametrize(
    "model", [models.ising("complete:5", 3, 0.1), models.potts("complete:4", 40, 9)], ids=repr
)
def test_frozen_chains_are_refused(model, algorithm, twins):
    with pytest.raises(NotMixed, match=r"after 128 rounds.* twins had not met.* vertices \d.*Try"):
        sample(model, algorithm, max_rounds=128, chains=1)


@pytest.mark.parametrize("limit", [2, 3, 65, 1025])
def test_a_refusal_carries_the_samples_and_the_share_that_met(limit):
    model, options = models.ising("path:2", 9), {"chains": 2000, "init": 0}
    with pytest.raises(NotMixed, match=f"after {limit:,} rounds") as refusal:
        sample(model, "chromatic", max_rounds=limit, **options)
    assert refusal.value.met == pytest.approx(0.5, abs=0.05)
    assert (
        refusal.value.samples == sample(model, "chromatic", rounds=limit, **options).samples
    ).all()


@pytest.mark.parametrize(
    "model", [models.ising("path:2", 9), models.ising("star:40", 0.9)], ids=repr
)
def test_a_hopeless_run_is_refused_early(model):
    with pytest.raises(NotMixed, match=r"after (128|256|512) rounds.*will not by round 4,096"):
        sample(model)


def test_a_chain_that_is_slow_but_in_time_is_not_cut_short():
    result = sample(models.ising("path:2", 2.7), "chromatic")
    assert result.rounds > 512
    assert result.check().passed


def test_a_mode_that_only_constant_starts_reach_is_noticed():
    """Nearly all the mass is on "all equal", which random starts never find."""
    with pytest.raises(NotMixed):
        sample(models.potts("complete:8", 65536, 4), "chromatic", max_rounds=64)


def hidden_mode(unary):
    """Nearly all the mass is on (1, 2, ..., 6), which random and constant starts do not find."""
    pairwise = {}
    for u, v in zip(*np.triu_indices(6, 1), strict=True):
        pairwise[u, v] = np.ones((40, 40))
        pairwise[u, v][u + 1, v + 1] = 1e6
    weights = {v: np.where(np.arange(40) == v + 1, unary, 1) for v in range(6)}
    return models.MRF("complete:6", weights, pairwise)


def test_a_mode_that_only_the_optimist_reaches_is_noticed(monkeypatch):
    with pytest.raises(NotMixed):
        sample(hidden_mode(1e-12), "chromatic", max_rounds=256)
    monkeypatch.setattr(starts, "OPTIMIST", slice(0))
    assert sample(hidden_mode(1e-12), "chromatic", max_rounds=256).verdict == "checked"


def test_climbing_finds_the_ordered_phase_of_a_relabelled_potts_model():
    names = np.random.default_rng(0).permuted(np.tile(np.arange(8), (20, 1)), axis=1)
    pairs = zip(*np.triu_indices(20, 1), strict=True)
    tables = {(u, v): np.exp(0.3 * (names[u][:, None] == names[v])) for u, v in pairs}
    states = dispersed_starts(models.MRF("complete:20", pairwise=tables), 64, seed=1)
    ordered = np.array([len(set(row)) == 1 for row in names[np.arange(20), states]])
    assert np.flatnonzero(ordered).tolist() == list(range(64))[starts.CLIMBING]


@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
def test_three_colours_on_a_cycle_are_refused(algorithm, twins):
    cause = "twins had not met" if twins == "exact twins" else "local moves reach only"
    with pytest.raises(NotMixed, match=cause):
        sample(models.coloring("ring:6", 3), algorithm, max_rounds=200)


@pytest.mark.parametrize("rounds", [None, 5])
def test_a_model_with_no_feasible_state_is_refused(rounds):
    with pytest.raises(InputError, match="no feasible state"):
        sample(models.coloring("complete:4", 3), rounds=rounds)


def test_an_init_that_the_weights_rule_out_voids_the_proof():
    model = models.MRF("path:2", [0, 1, 1], [[0, 0, 0], [0, 1, 1], [0, 1, 1]])
    assert sample(model).verdict == "proved"
    with pytest.raises(NotMixed):
        sample(model, init=0, max_rounds=64)
