import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, follows, reference

import vicinal
from vicinal import InputError, NotMixed, models

FAULTS = {
    "loss": ["drop:p=0.3"],
    "one-way loss": ["drop:p=0.5,from=0,to=1"],
    "delay": ["delay:p=0.3,by=1", "duplicate:p=0.3"],
    "partition": ["partition:nodes=0,rounds=5..60"],
    "crash": ["crash:nodes=1,at=7,restart=60"],
}
HARD_AND_SOFT = ["hardcore-square", "ising-triangle"]
MODEL, _ = reference("ising-triangle")


def stays_exact(name, algorithm, faults, on_missing):
    """Start from the law itself, so that any departure from it in any round is the chain's."""
    model, known = reference(name)
    law = models.exact(model).law
    states = np.random.default_rng(0).choice(len(law), size=10_000, p=law)
    init = np.column_stack(np.unravel_index(states, model.sizes))
    options = {"faults": faults, "on_missing": on_missing, "seed": 1, "workers": 0}
    result = vicinal.sample(
        model, algorithm, chains=len(init), init=init, rounds=10, draws=9, thin=10, **options
    )
    assert (result.samples[:, -1] != init).mean() > 0.2
    return all(follows(draw, model, known["gibbs"]) for draw in result.samples.swapaxes(0, 1))


@pytest.mark.parametrize("faults", FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("algorithm", EXACT_CHAINS)
def test_keeping_the_value_is_exact(algorithm, faults):
    assert all(stays_exact(name, algorithm, faults, "keep") for name in HARD_AND_SOFT)


@pytest.mark.parametrize("faults", FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("algorithm", ["luby-glauber", "local-metropolis"])
def test_stale_values_are_biased(algorithm, faults):
    assert not all(stays_exact(name, algorithm, faults, "stale") for name in HARD_AND_SOFT)


@pytest.mark.parametrize("algorithm", ["luby-glauber", "local-metropolis"])
def test_default_stopping_under_all_faults_with_a_real_kill(algorithm):
    faults = [fault for name in ("loss", "delay", "partition", "crash") for fault in FAULTS[name]]
    model, known = reference("hardcore-square")
    result = vicinal.sample(model, algorithm, chains=10_000, faults=faults, mode="process", seed=1)
    assert result.verdict == "checked"
    assert follows(result.samples, model, known["gibbs"])


def test_a_vertex_crashed_for_good_is_named():
    with pytest.raises(NotMixed, match="vertex 2 crashed for good"):
        vicinal.sample(MODEL, faults=["crash:nodes=2,at=5"], seed=1, workers=0)


def test_stopping_waits_for_a_restart():
    result = vicinal.sample(MODEL, faults=["crash:nodes=2,at=5,restart=128"], seed=1, workers=0)
    assert result.rounds >= 256


def test_vertices_that_a_partition_holds_are_named():
    with pytest.raises(NotMixed, match="vertices 0, 1 could not move since round 50"):
        model = models.ising("path:4", 0.1)
        vicinal.sample(model, faults=["partition:nodes=0"], max_rounds=100, seed=1, workers=0)


@pytest.mark.parametrize(
    "fault", ["partition:nodes=0,rounds={}..", "crash:nodes=1,at={},restart=9000"]
)
def test_a_fault_that_holds_a_vertex_between_draws_is_refused(fault):
    options = {"algorithm": "chromatic", "seed": 1, "workers": 0}
    rounds = vicinal.sample(MODEL, faults=[fault.format(5000)], **options).rounds
    with pytest.raises(NotMixed, match=r"faults have held vertices 0, 1.* since the draw at round"):
        vicinal.sample(MODEL, draws=3, faults=[fault.format(rounds + 1)], **options)


def test_under_loss_each_draw_waits_until_every_vertex_has_moved():
    options = {"draws": 30, "thin": 1, "faults": ["drop:p=0.4"], "seed": 1, "workers": 0}
    result = vicinal.sample(MODEL, **options)
    assert (result.verdict, "later draws waited" in result.reason) == ("checked", True)
    assert np.diff(result.samples, axis=1).any(axis=0).all()
    assert (
        not np.diff(vicinal.sample(MODEL, rounds=50, **options).samples, axis=1).any(axis=0).all()
    )


def test_with_rounds_given_a_crashed_vertex_gives_its_last_values():
    crashed = vicinal.sample(MODEL, rounds=20, faults=["crash:nodes=2,at=5"], seed=1, workers=0)
    before = vicinal.sample(MODEL, rounds=5, seed=1, workers=0)
    assert (crashed.samples == before.samples).all()  # in a triangle it holds the others too
    assert "crashed vertex 2" in crashed.reason


def test_faults_that_programs_cannot_see_keep_the_proof_and_the_samples():
    clean = vicinal.sample(MODEL, seed=1, workers=0)
    slow = vicinal.sample(MODEL, seed=1, workers=0, faults=["fragment:bytes=50", "reset:p=0.05"])
    assert slow.verdict == "proved"
    assert (slow.samples == clean.samples).all()


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "hogwild"},
        {"on_missing": "stale"},
        {"faults": [vicinal.faults.Tamper(lambda *message: message[-1])]},
    ],
)
def test_biased_settings_need_rounds(options):
    with pytest.raises(InputError, match="give rounds"):
        vicinal.sample(MODEL, **options)
    assert "does not converge" in vicinal.sample(MODEL, rounds=1, workers=0, **options).reason
