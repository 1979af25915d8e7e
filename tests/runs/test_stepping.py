import asyncio
import os

import pytest
import trio
from support import flood_sum, survivors

import vicinal


async def count(node):
    while node.inputs != ["stop"]:
        node.emit(round=node.round, told=node.inputs)
        await node.exchange()
    return node.round


async def test_steps_show_emits_and_take_inputs(placement):
    async with vicinal.launch("path:2", count, **placement) as net:
        assert net.events == [(0, v, {"round": 0, "told": []}) for v in (0, 1)]
        net.tell(1, "a")
        net.tell_all("b")
        await net.step()
        assert net.latest == {0: {"round": 1, "told": ["b"]}, 1: {"round": 1, "told": ["a", "b"]}}
        await net.step(3)
        assert (net.round, net.latest[1]) == (4, {"round": 4, "told": []})
        net.tell_all("stop")
        run = await net.finish()
    assert run.results == {0: 5, 1: 5}


def test_stepping_past_the_end_changes_nothing():
    with vicinal.Network("ring:3", flood_sum, params={"rounds": 2}) as net:
        net.step(10)
        assert (net.round, net.done) == (2, True)
        run = net.finish()
    assert net.finish() is run
    with pytest.raises(vicinal.Error, match="not running"):
        net.step()


async def test_cancelling_a_step_takes_the_network_down(mode):
    async def stuck(node):
        await node.exchange()
        await trio.sleep_forever()

    with trio.CancelScope() as scope:
        async with vicinal.launch("path:2", stuck, mode=mode) as net:
            pids = [net.pid(0), net.pid(1)]
            scope.deadline = trio.current_time() + 0.05
            await net.step()
    assert scope.cancelled_caught
    assert not survivors(pids)


async def test_errors_arrive_bare():
    with pytest.raises(KeyError):
        async with vicinal.launch("path:2", count) as net:
            pid = net.pid(0)
            raise KeyError
    assert not survivors([pid])


def test_run_works_inside_an_asyncio_loop(placement):
    async def cell():
        return vicinal.run("path:2", flood_sum, params={"rounds": 1}, **placement)

    assert asyncio.run(cell()).results == {0: 2, 1: 2}


def test_an_invariant_stops_the_run_in_the_round_it_breaks():
    def below_three(latest):
        return all(values["round"] < 3 for values in latest.values())

    with pytest.raises(vicinal.InvariantViolated, match="below_three") as caught:
        vicinal.run("path:2", count, invariants=[below_three])
    assert caught.value.round == caught.value.partial.stats["rounds"] == 3


def test_each_run_sees_the_launcher_as_it_is_now_and_nothing_of_the_last(monkeypatch, tmp_path):
    async def look(node):
        left_behind = getattr(os, "left_behind", False)
        os.left_behind = True
        return left_behind, os.getcwd(), os.environ.get("FLAVOUR")

    vicinal.run("path:1", look)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAVOUR", "lime")
    assert vicinal.run("path:1", look).results == {0: (False, str(tmp_path), "lime")}
