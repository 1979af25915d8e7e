"""Programs that start tasks, set deadlines and cancel."""

import pytest
import trio

import vicinal


def test_child_tasks_run_in_the_order_in_which_they_were_started(placement):
    async def program(node):
        order = []

        async def child(k):
            for _ in range(3):
                order.append(k)
                await trio.sleep(0)

        async with trio.open_nursery() as nursery:
            for k in range(4):
                nursery.start_soon(child, k)
            await node.exchange()
            return list(order)

    results = vicinal.run("ring:4", program, **placement).results
    assert results == dict.fromkeys(range(4), [0, 1, 2, 3] * 3)


async def moves_on(node):
    with trio.move_on_after(0.02):
        while not await node.exchange():
            pass


async def fails(node):
    with trio.fail_after(0.02):
        while True:
            await node.sleep(5)


async def is_cut_short_in_a_sleep(node):
    with trio.move_on_after(0.5):
        await node.exchange()
        await trio.sleep(100)
    await node.exchange()


async def has_a_timer_task(node):
    async def timer():
        await trio.sleep(0.5)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(timer)
        while True:
            await node.exchange()


@pytest.mark.parametrize("program", [moves_on, fails])
def test_a_deadline_that_ends_a_loop_of_exchanges_stops_the_run(program, placement):
    with pytest.raises(vicinal.NodeFailed, match=r"trio deadline(?s:.*)while node\.round < last"):
        vicinal.run("path:2", program, on_failure="continue", **placement)


@pytest.mark.parametrize("program", [is_cut_short_in_a_sleep, has_a_timer_task])
def test_so_does_one_that_acts_elsewhere(program):
    with pytest.raises(vicinal.NodeFailed, match="trio deadline"):
        vicinal.run("path:2", program, workers=0)


def test_a_cancellation_does_not_survive_a_restart(placement):
    async def program(node):
        if node.id == 0:
            return [dict(await node.exchange()) for _ in range(3)]
        if not node.restarts:
            async with trio.open_nursery():
                await node.exchange("first life")
        with trio.move_on_after(0):
            await node.exchange("second life")

    run = vicinal.run("path:2", program, faults=["crash:nodes=1,at=0,restart=2"], **placement)
    assert run.results[0] == [{}, {}, {1: "second life"}]


@pytest.mark.filterwarnings("ignore")
def test_a_forgotten_await_is_a_failure_everywhere(placement):
    async def program(node):
        node.exchange(1)

    with pytest.raises(vicinal.NodeFailed, match="lacks its await"):
        vicinal.run("path:2", program, **placement)
