"""`round_s`, `listen`, and runs far longer than could be taken round by round."""

import json
import sys

import numpy as np
import pytest
import trio
from support import cli

import vicinal
from vicinal import draws
from vicinal.nodes.energy import add_repeatedly
from vicinal.nodes.faults.bursts import Bursts

LONG = 10**12


async def rests(node, rounds=100):
    await node.exchange()
    await node.sleep(rounds)
    return node.round * node.round_s


async def late_call(node):
    """The first vertex calls once, after a long time."""
    if node.index == 0:
        await node.sleep(LONG)
        await node.exchange("call")
    inbox = await node.listen(2 * LONG)
    node.emit(heard=inbox.deliveries)
    return node.round


def test_listen_returns_with_the_first_arrival_or_when_its_rounds_are_up(placement):
    faults = [f"delay:p=1,by={LONG // 2}", "drop:p=0.5,burst=3,from=2", "latency:ms=50"]
    run = vicinal.run("path:3", late_call, faults=faults, energy=True, **placement)
    assert run.results == {0: 3 * LONG + 1, 1: LONG + LONG // 2 + 1, 2: 2 * LONG}
    assert run.latest == {0: {"heard": []}, 1: {"heard": [(0, LONG, "call")]}, 2: {"heard": []}}
    assert run.energy[2] == pytest.approx(2 * LONG * 564e-6, rel=1e-3)


def test_being_told_ends_listening_and_not_sleep(placement):
    async def program(node):
        await (node.listen if node.id else node.sleep)(LONG)
        return node.round, node.inputs

    with vicinal.Network("path:2", program, **placement) as net:
        for word in "ab":
            net.step(1000)
            net.tell_all(word)
        assert net.finish().results == {0: (LONG, ["a", "b"]), 1: (1001, ["a"])}


def test_no_rounds_at_all_and_more_than_the_run_has():
    async def program(node):
        node.emit(inbox=await node.listen(0), nothing=await node.sleep(0), round=node.round)
        await node.listen(sys.maxsize**2)

    run = vicinal.run("path:2", program, rounds=LONG, workers=0)
    assert run.latest[0] == {"inbox": {}, "nothing": None, "round": 0}
    assert (run.stats["rounds"], run.unfinished) == (LONG, [0, 1])


@pytest.mark.parametrize("rounds", [None, sys.maxsize])
@pytest.mark.parametrize("verb", ["sleep", "listen"])
def test_waiting_for_ever_ends_the_run(verb, rounds):
    async def program(node, waiting):
        if node.id in waiting:
            await getattr(node, verb)(2**63)

    options = {"rounds": rounds, "workers": 0}
    assert vicinal.run("path:2", program, params={"waiting": [1]}, **options).unfinished == [1]
    with pytest.raises(vicinal.Deadlock):
        vicinal.run("path:2", program, params={"waiting": [0, 1]}, **options)


def test_waiting_for_ever_lasts_until_the_battery_is_empty():
    run = vicinal.run("path:2", lambda node: node.listen(2**63), energy="battery=1", workers=0)
    assert run.crashed == [0, 1]


@pytest.mark.parametrize("verb", ["sleep", "listen"])
@pytest.mark.parametrize(
    ("rounds", "message"),
    [(-1, "cannot {} for -1 rounds"), (0.5, "{} takes a whole number of rounds, got 0.5")],
)
def test_bad_rounds_are_refused(verb, rounds, message):
    async def program(node):
        await getattr(node, verb)(rounds)

    with pytest.raises(vicinal.NodeFailed, match=message.format(verb)):
        vicinal.run("path:2", program, workers=0)


def test_idle_vertices_are_not_woken_while_others_are_busy():
    async def program(node):
        task, steps = trio.lowlevel.current_task(), []

        class Counting(trio.abc.Instrument):
            def before_task_step(self, stepped):
                steps.append(stepped is task)

        trio.lowlevel.add_instrument(Counting())
        while node.id < 2 and node.round < 200:
            await node.exchange("busy")
        await (node.sleep if node.id == 2 else node.listen)(200 - node.round)
        return sum(steps)

    results = vicinal.run("path:4", program, workers=0).results
    assert results[0] + results[1] >= 200
    assert results[2] <= 1 and results[3] <= 1


def test_a_battery_runs_out_in_its_round_and_a_sleeper_restarts(placement):
    async def program(node):
        node.emit(restarts=node.restarts)
        await node.sleep(LONG)

    graph = vicinal.topology("path:2")
    graph.nodes[0]["battery"] = 2**30
    faults = f"crash:nodes=1,at=5,restart={LONG}"
    run = vicinal.run(graph, program, energy={"asleep": 0.25}, faults=faults, **placement)
    assert run.changes == [(5, 1, faults), (2**32, 0, "battery"), (LONG, 1, "restart")]
    assert run.energy == {0: 2**30, 1: (5 + LONG) / 4}


def test_many_additions_at_once_round_as_each_would():
    rng = np.random.default_rng(1)
    totals = np.concatenate([np.zeros(100), 2.0 ** rng.integers(-20, 55, 300) * rng.random(300)])
    costs = 10.0 ** rng.uniform(-9, 1, 400)
    costs[::7] = 0
    costs[1::3] = np.spacing(totals[1::3]) * (rng.integers(0, 9, 133) + 0.5)  # rounded to even
    totals[2::10] = 8 - 1000 * np.minimum(costs[2::10], 1e-3)
    expected = totals.copy()
    for times in range(20_001):
        if times < 20 or times % 997 == 0:
            assert add_repeatedly(totals, costs, times).tolist() == expected.tolist()
        expected += costs


@pytest.mark.parametrize(("p", "burst"), [(0.5, 1), (0.49, 1), (0.55, 1.3), (0.1, 4), (0.3, 900)])
def test_bursts_are_the_same_after_a_skip(p, burst):
    keys = draws.counter_keys(1, 50)
    each_round, skipping = Bursts(keys, p, burst, 0)(range(3000)), Bursts(keys, p, burst, 0)
    for round in 2, 5, 6, 40, 141, 2999:
        assert skipping(range(round, round + 1)).tolist() == [each_round[round].tolist()]


def test_a_long_run_is_stored_queried_replayed_and_reported(tmp_path):
    out = tmp_path / "run"
    run = vicinal.run("path:3", late_call, trace=True, out=out, energy=True, workers=0)
    assert (out / "trace.bin").stat().st_size < 2000
    assert vicinal.load_run(out).events == run.events
    assert run.trace.rounds == 3 * LONG + 1
    assert run.trace.messages(round=(5, LONG)) == [(LONG, 0, 1, "delivered", "", LONG, "call")]
    assert vicinal.replay(out, late_call, mode="process").identical
    alone = vicinal.replay(out, late_call, node=1)
    assert (alone.identical, alone.result, alone.rounds) == (True, LONG + 1, LONG + 1)
    assert cli("report", out).returncode == 0


@pytest.mark.parametrize("node", [None, 0])
def test_a_replay_finds_a_message_in_a_round_that_was_silent(node):
    async def earlier(node):
        await node.sleep(700)
        await (node.listen(LONG) if node.index else node.exchange("call"))

    run = vicinal.run("path:2", late_call, trace=True, workers=0)
    difference = vicinal.replay(run, earlier, node=node).difference
    assert (difference.round, difference.vertex, difference.recorded) == (700, 0, "nothing")


def test_a_folder_shows_the_rounds_of_each_step(tmp_path):
    with vicinal.Network("path:2", late_call, trace=True, out=tmp_path / "run", workers=0) as net:
        for _ in range(3):
            net.step(40)
            assert vicinal.read_trace(tmp_path / "run").rounds == net.round


def test_progress_can_end_a_run_in_a_skipped_round(tmp_path):
    def enough(round):
        if round == 500:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        vicinal.run("path:2", late_call, progress=enough, out=tmp_path / "run", workers=0)
    assert vicinal.load_run(tmp_path / "run").stats["rounds"] == 500


def test_default_costs_follow_round_s_and_given_ones_do_not():
    def spent(energy, **options):
        return vicinal.run("path:1", rests, energy=energy, workers=0, **options).energy[0]

    assert spent(True) == spent(True, round_s=0.01) == pytest.approx(564e-6 + 100 * 0.6e-6)
    assert spent(True, round_s=2) == pytest.approx(200 * spent(True))
    for energy in {"awake": 1}, "awake=1", vicinal.Energy(awake=1):
        assert spent(energy, round_s=2) == pytest.approx(1 + 100 * 120e-6)


@pytest.mark.parametrize("bad", [0, -1, "1", True, float("nan"), float("inf")])
def test_bad_round_s_is_refused(bad):
    with pytest.raises(vicinal.InputError, match="round_s must be seconds"):
        vicinal.run("path:2", rests, round_s=bad)


def test_round_s_on_the_command_line_in_a_folder_and_in_an_experiment(tmp_path):
    (tmp_path / "clock.py").write_text(
        "async def tick(node):\n    await node.sleep(10**12)\n    return node.round_s\n"
    )
    (tmp_path / "sweep.toml").write_text(
        'topology = "path:2"\nprogram = "flood"\nenergy = "send=0,receive=0"\n'
        "round_s = [0.5, 2]\nseeds = 1\nworkers = 0\n"
    )
    done = cli("run", "path:1", "clock.py:tick", "--round-s", 0.25, "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "run/run.json").read_text())["options"]["round_s"] == 0.25
    assert vicinal.replay(tmp_path / "run").run.results == {0: 0.25}
    short, long = vicinal.sweep(tmp_path / "sweep.toml").rows
    assert long["energy"] == pytest.approx(4 * short["energy"])
