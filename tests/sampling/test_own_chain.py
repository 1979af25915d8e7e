"""A chain of the user's own, in plain numpy."""

import inspect
import json

import numpy as np
import pytest
from sampling.laws import follows, reference
from support import PLACEMENTS, cli

import vicinal
from vicinal import InputError, NodeFailed, models


async def metropolis(site, third_factor=True):
    x = site.values
    s = site.node.rng.choice(len(site.weights), len(x), p=site.weights)
    if (inbox := await site.exchange((x, s))) is not None:
        passed = True
        for u, (y, t) in inbox.items():
            table = site.table(u)
            passed &= site.node.flip(u, table[s, y] * table[x, t] * table[s, t] ** third_factor)
        site.values = np.where(passed, s, x)


async def two_factors(site):
    await metropolis(site, third_factor=False)


def sample(model, step, **options):
    return vicinal.sample(model, step, **{"seed": 1, "workers": 0} | options)


@pytest.mark.parametrize("name", ["coloring-path", "mixed"])
def test_it_follows_the_reference_laws_and_a_missing_factor_is_caught(name):
    model, known = reference(name)
    for step, right in [(metropolis, True), (two_factors, False)]:
        early = sample(model, step, chains=20_000, init=known["start"], rounds=3)
        assert follows(early.samples, model, known["after"]["local-metropolis"]["3"]) == right
        assert early.coins[0, 1].flips == 60_000
        assert sample(model, step, chains=10_000, rounds=150).check().passed == right


def test_factors_have_weights_and_a_shared_coin():
    async def step(site):
        """Metropolis on the one factor: its vertices take their proposals together."""
        [factor] = site.factors
        own = site.values, site.node.rng.integers(2, size=len(site.values))
        coin, heard = factor.coin(), await site.exchange(own) | {site.node.id: own}
        old, new = (factor.weight(*(heard[v][side] for v in factor.scope)) for side in (0, 1))
        site.values = np.where(coin * old < new, own[1], own[0])

    table = np.arange(8).reshape(2, 2, 2)
    model = models.FactorGraph(dict.fromkeys("abc", 2), [(("c", "a", "b"), table)])
    assert sample(model, step, chains=10_000, rounds=30).check().passed
    assert not sample(model, step, chains=10_000, rounds=1).check().passed


def test_it_keeps_the_law_under_faults_and_gives_one_result_everywhere():
    faults = ["drop:p=0.2", "delay:p=0.1", "crash:nodes=1,at=3,restart=9"]
    options = {"chains": 5000, "rounds": 150, "faults": faults, "seed": 1}
    one, other = (
        vicinal.sample(models.hardcore("ring:4"), metropolis, **options, **PLACEMENTS[name])
        for name in ("in-process", "process")
    )
    assert one.check().passed and (one.samples == other.samples).all()


def test_vertices_do_not_share_the_state_of_a_step():
    calls = []

    async def step(site):
        await site.exchange(0)
        calls.append(1)
        site.values[:] = len(calls)

    assert (sample(models.potts("ring:4", 9, 0), step, rounds=2).samples == 2).all()


def test_mixing_measures_it_like_the_built_in_chain():
    options = {"trials": 2000, "seed": 1, "workers": 0}
    rows = vicinal.mixing("hardcore:0.3", "ring:8", [metropolis, "local-metropolis"], **options)
    assert abs(rows[0].median - rows[1].median) <= 1 < rows[0].median


def test_from_a_file_and_replayed(tmp_path):
    (tmp_path / "own.py").write_text("import numpy as np\n" + inspect.getsource(metropolis))
    options = ["--rounds", 60, "--check", "--seed", 1, "--out", tmp_path / "a", "--json"]
    step = f"{tmp_path / 'own.py'}:metropolis"
    done = cli("sample", "ring:4", "--model", "hardcore", "--algorithm", step, *options)
    assert json.loads(done.stdout)["check"]["passed"]
    assert vicinal.replay(tmp_path / "a", workers=0).identical
    folder = sample(models.hardcore("ring:4"), metropolis, rounds=3, out=tmp_path / "b").folder
    with pytest.raises(InputError, match="the step metropolis was not stored"):
        vicinal.replay(folder)
    assert vicinal.replay(folder, metropolis).identical
    assert not vicinal.replay(folder, two_factors).identical


def test_mistakes_are_named():
    async def no_exchange(site):
        pass

    def assigning(value):
        async def step(site):
            await site.exchange(0)
            site.values = value(site.values)

        return step

    model = models.hardcore("ring:4")
    with pytest.raises(InputError, match="give rounds"):
        sample(model, metropolis)
    with pytest.raises(InputError, match="async def step"):
        sample(model, lambda site: None, rounds=1)
    for step, message in [
        (no_exchange, "a step is one round, but this one took 0"),
        (assigning(lambda x: x + 2), "must be from 0 to 1"),
        (assigning(lambda x: x / 2), "a whole number for each of the 1,000 chains, got float64"),
        (assigning(lambda x: x[:5]), r"shape \(5,\)"),
    ]:
        with pytest.raises(NodeFailed, match=message):
            sample(model, step, rounds=2)
