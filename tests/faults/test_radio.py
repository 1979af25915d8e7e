"""A graph with delivery rates loses messages, however it reaches the run."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import find
from support import ROOT, cli

import vicinal
from vicinal.orchestrator.replay.samples import sample_again
from vicinal.strategies import fault_plans

STORED = ROOT / "tests/recording/format1/rated"
LINKS = STORED / "links.csv"
HERE = {"workers": 0, "seed": 1}
OPTIONS = {"params": {"rounds": 12}, **HERE}


async def chatter(node, rounds):
    for _ in range(rounds):
        await node.exchange(1)


def lost(topology=LINKS, **options):
    return vicinal.run(topology, chatter, **OPTIONS, **options).stats["dropped_by"]


def test_every_way_to_give_the_rates_loses_the_same(network):
    field, model = "disk:n=12,radius=0.5", "log-distance:power=-62"
    expected = lost(field, radio=model)
    assert expected["radio"] > 0
    rated = vicinal.topology(field, radio=model)
    assert lost(rated) == lost(rated, faults="radio") == expected
    assert lost(rated, faults=["radio", "radio", "radio:rounds=3"]) == expected
    assert network.run(rated, chatter, **OPTIONS).stats["dropped_by"] == expected
    assert lost(rated, radio="none") == lost(vicinal.topology(rated, radio="none")) == {}
    assert lost(rated, radio="none", faults="radio") == expected


def test_a_radio_fault_that_selects_says_where():
    assert lost(faults="radio:to=a").keys() == {"radio:to=a"}


def test_healing_leaves_it_on_and_injecting_adds_nothing():
    with vicinal.Network(LINKS, chatter, trace=True, **OPTIONS) as net:
        net.step(2)
        net.heal()
        net.step(2)
        handle = net.inject("radio")
        net.step(2)
        net.heal(handle)
        run = net.finish()
    assert run.stats["dropped_by"] == lost()
    assert vicinal.replay(run).identical


def test_a_run_without_it_replays_without_it(tmp_path):
    assert lost(radio="none", out=tmp_path / "a") == {}
    assert vicinal.replay(tmp_path / "a").identical
    assert lost(out=tmp_path / "b")
    assert vicinal.replay(tmp_path / "b", radio="none").run.stats["dropped"] == 0


def test_drawn_plans_run_with_it():
    plan = find(fault_plans(LINKS, kinds=["duplicate"]), bool)
    assert lost(faults=plan) == lost()


def test_samples_and_mixing_times_suffer_it(tmp_path):
    model = vicinal.models.coloring(LINKS, q=9)
    lossy = vicinal.sample(model, chains=500, out=tmp_path / "a", **HERE)
    clean = vicinal.sample(model, chains=500, radio="none", out=tmp_path / "b", **HERE)
    assert (lossy.verdict, clean.verdict) == ("checked", "proved")  # the proof assumes no loss
    assert lossy.stats["dropped_by"]["radio"] > 0 == clean.stats["dropped"]
    assert vicinal.replay(tmp_path / "a").identical and vicinal.replay(tmp_path / "b").identical
    slow, named, fast = (
        vicinal.mixing("coloring:q=9", LINKS, "luby-glauber", **HERE, **options)[0].median
        for options in ({}, {"faults": "radio"}, {"radio": "none"})
    )
    assert slow == named > fast
    with pytest.raises(vicinal.InputError, match="radio can only be 'none'"):
        vicinal.sample(model, radio="log-distance")


@pytest.mark.slow
def test_the_commands():
    def both(*command):
        command += ("--workers", 0, "--seed", 1, "--json")
        return [json.loads(cli(*command, *off).stdout) for off in ([], ["--radio", "none"])]

    model = LINKS, "--model", "coloring:q=9"
    for command in ("run", LINKS, "flood", "--param", "repeats=9"), ("sample", *model):
        on, off = both(*command)
        assert "radio" in on["stats"]["dropped_by"].keys() - off["stats"]["dropped_by"].keys()
    on, off = both("mixing", *model, "--algorithm", "luby-glauber")
    assert on["rows"][0]["median"] > off["rows"][0]["median"]


@pytest.mark.parametrize("name", ["unnamed", "named", "healed", "kept-down"])
def test_runs_of_format_1_replay_as_recorded(name):
    found = vicinal.replay(STORED / name)
    assert found.difference is None
    assert ("radio" in found.run.stats["dropped_by"]) == (name in ("named", "healed"))


@pytest.mark.parametrize("name", ["sample-unnamed", "sample-named"])
def test_samples_of_format_1_are_drawn_again_with_the_radio_as_recorded(name):
    recorded = json.loads((STORED / name / "run.json").read_text())["stats"]["dropped_by"]
    assert sample_again(STORED / name).stats["dropped_by"] == recorded
    assert bool(recorded) == (name == "sample-named")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The stored sweeps, under the versions that wrote them."""
    versions = {"vicinal": "0.1.0", "numpy": "2.4.6"}
    monkeypatch.setattr("vicinal.orchestrator.experiments.trials.version", versions.get)
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


def drops(sweep):
    return [row["dropped"] for row in sweep.rows]


def test_an_experiment_that_names_it_in_some_cells_keeps_its_meaning(study):
    stored, fresh = vicinal.sweep("some.toml"), vicinal.sweep("some.toml", out="fresh")
    assert (stored.ran, fresh.ran) == (0, 4)
    assert drops(stored) == drops(fresh) == [2, 2, 18, 18]


def test_stored_cells_without_loss_are_those_of_radio_none(study):
    lossy = vicinal.sweep("never.toml")
    assert (lossy.ran, drops(lossy)) == (2, [18, 18])
    file = Path("never.toml")
    file.write_text(file.read_text() + 'radio = ["none", ""]')
    both = vicinal.sweep(file)
    assert (both.ran, drops(both)) == (0, [2, 2, 18, 18])
