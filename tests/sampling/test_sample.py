"""What `sample` takes and gives."""

import csv
import sys

import networkx as nx
import numpy as np
import pytest
from sampling.laws import EXACT_CHAINS, random_factors
from support import PLACEMENTS, ROOT

import vicinal
from vicinal import InputError, models
from vicinal.orchestrator.replay.samples import sample_again
from vicinal.orchestrator.sampling import storage
from vicinal.orchestrator.sampling.dealing import share_of
from vicinal.orchestrator.sampling.placing import deal_to_vertices
from vicinal.orchestrator.sampling.storage import load_samples

ISING = models.ising("ring:4", 0.3, field=0.2)


def sample(model, *algorithm, **options):
    return vicinal.sample(model, *algorithm, **{"seed": 1, "workers": 0} | options)


@pytest.mark.parametrize("algorithm", ["luby-glauber", "local-metropolis", "chromatic"])
def test_one_seed_gives_one_result_everywhere(algorithm):
    model = models.FactorGraph(*random_factors(np.random.default_rng(0), most=4, strength=0.01))
    faults = ["drop:p=0.1", "crash:nodes=2,at=3,restart=6"]
    first, *others = (
        vicinal.sample(model, algorithm, faults=faults, seed=5, **placement)
        for placement in PLACEMENTS.values()
    )
    for other in others:
        assert (other.samples == first.samples).all()
        assert (other.coins, other.rounds) == (first.coins, first.rounds)
    assert (sample(model, algorithm, faults=faults).samples != first.samples).any()


@pytest.mark.parametrize("algorithm", [*EXACT_CHAINS, "hogwild"])
def test_a_start_changes_nothing_farther_than_the_rounds(algorithm):
    model = models.ising("path:9", 0.4)
    starts = ([0] * 7 + [x, 0] for x in (0, 1))
    one, other = (sample(model, algorithm, rounds=3, init=start).samples for start in starts)
    changed = np.flatnonzero((one != other).any(axis=0))
    assert 4 <= changed.min() < 7


def test_workers_hold_a_shared_table_once_and_load_no_large_library():
    async def inspect(node):
        import vicinal.nodes.samplers.chains.chromatic
        import vicinal.nodes.samplers.chains.local_metropolis  # noqa: F401

        heavy = {"scipy", "networkx", "matplotlib", "vicinal.models"} & sys.modules.keys()
        return {table.ctypes.data for table in node.attrs["share"].arrays}, heavy

    model = models.MRF("ring:6", pairwise=np.arange(1, 10).reshape(3, 3))
    results = vicinal.run(
        deal_to_vertices(model.topology, share_of(model, 1), {}), inspect, workers=1
    ).results.values()
    assert len(set.union(*(addresses for addresses, _ in results))) == 2  # as each end reads it
    assert not any(heavy for _, heavy in results)


def test_labels_isolated_vertices_and_coins():
    graph = nx.Graph([(("a", 1), "b")])
    graph.add_node(7)
    result = sample(models.hardcore(graph, 3), "local-metropolis", chains=4000)
    assert result.nodes == [("a", 1), "b", 7]
    assert result.marginals[7] == pytest.approx([1 / 4, 3 / 4], abs=0.03)
    assert result.marginals["b"] == pytest.approx([4 / 7, 3 / 7], abs=0.03)
    flips, passes = result.coins["b", ("a", 1)]
    assert 0 < passes < flips == 4000 * result.rounds


@pytest.mark.parametrize("q", [2, 3, 17, 65536])
def test_no_rounds_give_the_start_back(q):
    init = np.random.default_rng(0).integers(q, size=(67, 3))
    result = sample(models.coloring("path:3", q), rounds=0, chains=67, init=init)
    assert (result.samples == init).all()
    assert (result.verdict, result.stats["sent"]) == ("unchecked", 0)


def test_arithmetic_on_samples_does_not_wrap():
    assert set(np.unique(2 * sample(ISING).samples - 1)) == {-1, 1}


def test_draws_are_the_states_thin_rounds_apart():
    result = sample(ISING, rounds=4, draws=3, thin=5)
    assert result.samples.shape == (1000, 3, 4)
    for draw in range(3):
        assert (result.samples[:, draw] == sample(ISING, rounds=4 + 5 * draw).samples).all()


def test_many_draws_go_to_disk(monkeypatch, tmp_path):
    in_memory = sample(ISING, draws=3)
    monkeypatch.setattr(storage, "MAX_BYTES_IN_MEMORY", 100)
    streamed = sample(ISING, draws=3, out=tmp_path / "run")
    assert isinstance(streamed.samples, np.memmap)
    assert (np.load(tmp_path / "run" / "samples.npy") == in_memory.samples).all()
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("draws", [1, 6])
def test_standard_errors_come_from_the_spread_between_chains(draws):
    result = sample(ISING, draws=draws, thin=1)
    means = result.draws[:, :, 2].mean(axis=1)
    assert result.standard_errors[2] == pytest.approx([means.std(ddof=1) / 1000**0.5] * 2)


def test_arviz_opens_the_draws_and_gives_r_hat_and_ess():
    arviz = pytest.importorskip("arviz")
    result = sample(ISING, chains=40, draws=20)
    data = result.to_arviz()
    x = data["posterior"]["x"]
    assert dict(x.sizes) == {"chain": 40, "draw": 20, "vertex": 4}
    assert (x.sel(vertex=3).values == result.samples[:, :, 3]).all()
    assert arviz.rhat(data)["x"].max() < 1.05
    assert arviz.ess(data)["x"].min() > 400
    stuck = sample(models.ising("ring:4", 1.2), rounds=1, chains=40, draws=20, thin=1)
    assert arviz.rhat(stuck.to_arviz())["x"].min() > 1.2


def test_without_arviz_the_export_says_how_to_get_it(monkeypatch):
    result = sample(ISING, chains=1)
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(InputError, match=r"pip install '\.\[arviz\]'"):
        result.to_arviz()


def test_a_folder_holds_enough_to_repeat_the_run(tmp_path):
    graph = nx.path_graph([("a", 1), "=SUM(1)", 7])
    model = models.MRF(graph, [1, 2, 3], np.arange(1, 10).reshape(3, 3)).given({7: 1})
    faults = [vicinal.faults.Drop(p=0.2, nodes=[("a", 1)]), "delay:p=0.1,rounds=2..9"]
    options = {"init": {("a", 1): 2, "=SUM(1)": 0, 7: 1}, "activation": 0.5, "faults": faults}
    result = sample(model, "local-metropolis", seed=None, rounds=9, out=tmp_path / "a", **options)

    loaded = load_samples(result.folder)
    assert (loaded.nodes, loaded.coins, loaded.seed) == (result.nodes, result.coins, result.seed)
    assert (loaded.samples == result.samples).all()
    assert (sample_again(result.folder, mode="process").samples == result.samples).all()
    assert models.read_mar(result.folder / "marginals.MAR")[0] == pytest.approx(
        result.marginals["a", 1]
    )
    with open(result.folder / "marginals.csv", newline="") as file:
        row = list(csv.DictReader(file))[4]
    assert (row["vertex"], row["value"]) == ("'=SUM(1)", "1")
    assert float(row["probability"]) == result.marginals["=SUM(1)"][1]
    with pytest.raises(InputError, match="never overwrites"):
        sample(model, out=result.folder)


def test_a_folder_of_exact_samples_replays_and_reports(tmp_path):
    model = models.dominating_set("ring:9")
    result = vicinal.sample(model, chains=50, draws=2, out=tmp_path / "a")
    assert (result.verdict, result.rounds, result.coins, result.stats["sent"]) == (
        "exact",
        0,
        {},
        0,
    )
    assert (result.samples[:, 0] != result.samples[:, 1]).any()
    assert vicinal.replay(result, mode="process").identical
    assert "no network ran" in vicinal.report(result.folder).read_text()


def test_a_folder_holds_the_coins_of_factors(tmp_path):
    model = models.dominating_set("ring:7").given({0: 0})
    result = sample(model, "local-metropolis", rounds=3, out=tmp_path / "a")
    assert load_samples(result.folder).coins == result.coins
    assert {(1, 6), (2, 3, 4)} < result.coins.keys()
    assert vicinal.replay(result).identical and vicinal.report(result).exists()


def test_a_released_folder_reports_and_says_why_it_does_not_replay(tmp_path):
    folder = ROOT / "tests/recording/format1/sample"
    assert vicinal.report(folder, tmp_path / "report.html").exists()
    with pytest.raises(InputError, match="older Vicinal, in which a seed gave other samples"):
        vicinal.replay(folder)


def test_a_tampered_run_is_not_repeated_without_its_function(tmp_path):
    tamper = vicinal.faults.Tamper(lambda *_: vicinal.faults.DROP)
    folder = sample(ISING, rounds=1, faults=[tamper], out=tmp_path / "a").folder
    with pytest.raises(InputError, match="Tamper"):
        sample_again(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "luby"}, "unknown algorithm 'luby'"),
        ({"algorithm": "elimination", "rounds": 3}, "runs no network, so it takes no rounds"),
        ({"algorithm": "elimination", "faults": ["drop:p=0.1"]}, "takes no faults"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"chain": 5}, "did you mean 'chains'"),
        ({"chains": 0}, "chains must be a whole number of at least 1"),
        ({"chains": 10**13}, r"10,000,000,000,000 chains on 4 vertices needs about [\d.]+ .iB"),
        ({"draws": 10**13}, r"draws of 1,000 chains need [\d.]+ PiB"),
        ({"rounds": 2.5}, "rounds must be a whole number"),
        ({"rounds": 2, "max_rounds": 9}, "not both"),
        ({"tolerance": 0}, "tolerance"),
        ({"activation": 0.5}, "belongs to local-metropolis"),
        ({"algorithm": "local-metropolis", "activation": 0}, "above 0"),
        ({"on_missing": "stael"}, "did you mean 'stale'"),
        ({"init": [0, 1]}, r"one state of 4 values.*got shape \(2,\)"),
        ({"init": [0, 1, 2, 0]}, "vertex 2 has the values 0 to 1, got 2"),
        ({"init": [0, 1, 0.5, 0]}, "whole numbers"),
        ({"init": {0: 1}}, "no value for vertex 1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        vicinal.sample(ISING, **options)


def test_a_graph_is_not_a_model():
    with pytest.raises(InputError, match="expected a model"):
        vicinal.sample(nx.path_graph(3))
