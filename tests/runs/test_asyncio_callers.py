"""`launch` and the fixture, where the caller runs asyncio."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import anyio
import pytest
import trio
from support import flood_sum, survivors

import vicinal

FLOOD = {"params": {"rounds": 4}, "seed": 1}


async def forever(node):
    while True:
        await node.exchange(0)


def test_launch_and_run_agree_inside_asyncio(placement):
    async def main():
        async with vicinal.launch("ring:4", flood_sum, **FLOOD, **placement) as net:
            net.heal(net.inject("drop:p=1"))
            await net.step(2)
            assert net.round == 2
            run = await net.finish()
        assert run.results == vicinal.run("ring:4", flood_sum, **FLOOD, workers=0).results

    asyncio.run(main())


def test_a_failure_is_raised_in_the_task():
    async def failing(node):
        await node.exchange()
        raise KeyError("lost")

    async def main():
        async with vicinal.launch("path:2", failing, workers=0) as net:
            await net.finish()

    with pytest.raises(vicinal.NodeFailed, match="lost"):
        asyncio.run(main())


def under_way():
    """An event of the running loop, and the `progress` function that sets it."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    return event, lambda round: event.is_set() or loop.call_soon_threadsafe(event.set)


def test_the_loop_runs_during_a_step_and_cancelling_takes_the_network_down():
    async def main():
        started, progress = under_way()
        async with vicinal.launch("path:2", forever, workers=1, progress=progress) as net:
            pid, stepping = net.pid(0), asyncio.create_task(net.finish())
            await started.wait()
            with pytest.raises(vicinal.Error, match="another task is stepping"):
                net.crash(0)
            while not stepping.done():  # again and again, as anyio does
                stepping.cancel()
                await asyncio.sleep(0)
            assert stepping.cancelled() and not survivors([pid])
            with pytest.raises(vicinal.Error, match="not running"):
                await net.step()

    asyncio.run(main())


def test_a_call_that_ends_before_it_notices_its_cancellation_leaves_nothing():
    async def main():
        loop, task, cancelled = (
            asyncio.get_running_loop(),
            asyncio.current_task(),
            threading.Event(),
        )

        def cancel(round):
            loop.call_soon_threadsafe(lambda: (task.cancel(), cancelled.set()))
            cancelled.wait()

        async with vicinal.launch("path:2", forever, workers=1, progress=cancel) as net:
            pid = net.pid(0)
            with pytest.raises(asyncio.CancelledError):
                await net.step()
            assert not survivors([pid])

    asyncio.run(main())


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_leaving_the_block_ends_another_tasks_step(backend):
    async def step(net):
        with pytest.raises(vicinal.Error, match="ended while this task was stepping"):
            await net.finish()

    async def main():
        started = threading.Event()
        launch = vicinal.launch("path:2", forever, workers=1, progress=lambda _: started.set())
        async with anyio.create_task_group() as tasks, launch as net:
            pid = net.pid(0)
            tasks.start_soon(step, net)
            await anyio.to_thread.run_sync(started.wait)
        assert not survivors([pid])

    anyio.run(main, backend=backend)


def test_a_launch_that_is_cancelled_is_not_left_running():
    async def main():
        net = vicinal.launch("path:2", forever, workers=1)
        with anyio.CancelScope() as scope:
            scope.cancel()
            async with net:
                pytest.fail("the launch was cancelled")
        with pytest.raises(vicinal.Error, match="not running"):
            await net.step()

    asyncio.run(main())


def test_a_step_needs_the_block():
    with pytest.raises(vicinal.Error, match="outside its `async with`"):
        trio.run(vicinal.launch("path:2", forever).step)


SCRIPT = """
import sys, vicinal

async def forever(node):
    while True:
        await node.exchange(0)

async def main(rounds=None):
    announce = lambda round: round == 1 and print(pid, flush=True)
    async with vicinal.launch("path:2", forever, progress=announce, rounds=rounds) as net:
        pid = net.pid(0)
        await net.finish()
"""


@pytest.mark.slow
@pytest.mark.parametrize("run", ["run", "new_event_loop().run_until_complete"])
def test_ctrl_c_leaves_nothing(run):
    command = [sys.executable, "-c", f"{SCRIPT}\nimport asyncio; asyncio.{run}(main())"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        pid = int(child.stdout.readline())
        os.kill(child.pid, signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
    assert not survivors([pid])


@pytest.mark.slow
def test_trio_callers_do_not_import_asyncio():
    check = "import trio; trio.run(main, 2); assert 'asyncio' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"{SCRIPT}\n{check}"], check=True)


TEST = """
import pytest

async def echo(node):
    return await node.exchange(node.id)

@FIXTURE
async def net(network):
    async with network.launch("path:2", echo) as net:
        yield net

MARK
async def test_launch(network):
    async with network.launch("path:2", echo) as net:
        assert (await net.finish()).results == network.run("path:2", echo).results

MARK
async def test_fixture(net):
    assert (await net.finish()).results[0] == {1: 1}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "mark, fixture, options, passed",
    [
        ("asyncio", "__import__('pytest_asyncio').fixture", "", 2),
        ("asyncio", "__import__('pytest_asyncio').fixture", "-p no:trio -p no:anyio", 2),
        ("", "pytest.fixture", "--asyncio-mode=auto -p no:trio", 2),
        ("", "__import__('pytest_asyncio').fixture", "--asyncio-mode=auto", 2),
        ("anyio", "pytest.fixture", "-p no:trio -p no:asyncio", 4),
        ("anyio", "pytest.fixture", "", 4),
        ("trio", "__import__('pytest_trio').trio_fixture", "", 2),
    ],
)
def test_the_fixture_under_each_plugin(tmp_path, mark, fixture, options, passed):
    text = TEST.replace("MARK", mark and f"@pytest.mark.{mark}").replace("FIXTURE", fixture)
    (tmp_path / "test_it.py").write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", *options.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and f"{passed} passed" in done.stdout, done.stdout + done.stderr
