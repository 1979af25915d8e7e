import asyncio
import ctypes
import os
import signal
import threading

import psutil
import pytest
import trio
from support import flood_sum, survivors

import vicinal


def misbehaving(act):
    async def program(node):
        node.emit(pid=os.getpid())
        for _ in range(5):
            await node.exchange(1)
            await trio.sleep(0)
            if node.id == 4 and node.round == 2:
                print("about to go")
                await act(node)

    return program


async def raises(node):
    raise ZeroDivisionError("boom")


async def exits(node):
    os._exit(7)


async def is_killed(node):
    os.kill(os.getpid(), signal.SIGKILL)


async def spins(node):
    while True:
        pass


async def waits(node):
    await trio.sleep_forever()


async def hangs_in_c(node):
    mutex = ctypes.create_string_buffer(128)
    for _ in range(2):
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)


@pytest.mark.parametrize(
    "act, error, says",
    [
        (raises, vicinal.NodeFailed, 'raise ZeroDivisionError("boom")'),
        (exits, vicinal.NodeFailed, "exited with status 7"),
        (is_killed, vicinal.NodeFailed, "killed by SIGKILL"),
        (spins, vicinal.RoundTimeout, "in spins"),
        (waits, vicinal.RoundTimeout, "await trio.sleep_forever()"),
        (hangs_in_c, vicinal.RoundTimeout, "does not answer"),
    ],
)
def test_a_failure_names_its_vertex_and_round(mode, act, error, says):
    timeout = 1 if error is vicinal.RoundTimeout else None
    with pytest.raises(error) as caught:
        vicinal.run("ring:6", misbehaving(act), mode=mode, round_timeout=timeout, seed=9)
    failure = caught.value
    assert (failure.vertex, failure.round) == (4, 2)
    for part in ("vertex 4 in round 2", says, "about to go", "seed is 9"):
        assert part in str(failure)
    pids = [values["pid"] for _, _, values in failure.partial.events]
    assert len(pids) == 6
    assert not survivors(pids)


def test_a_failure_is_not_held_up_by_a_spinning_vertex(mode):
    async def program(node):
        await node.exchange()
        await (spins if node.id else raises)(node)

    with pytest.raises(vicinal.NodeFailed, match="boom"):
        vicinal.run("path:2", program, mode=mode, round_timeout=10_000)


def test_of_many_failures_the_first_vertex_is_named_and_the_counts_are_kept(placement):
    async def program(node):
        await node.exchange(1)
        return 1 / (node.id < 2)

    with pytest.raises(vicinal.NodeFailed, match="vertex 2 in round 1") as caught:
        vicinal.run("ring:6", program, **placement)
    assert caught.value.partial.results == {0: 1, 1: 1}
    assert caught.value.partial.stats["sent"] == 12


async def sends_an_object(node):
    await node.exchange([object()])


async def returns_an_object(node):
    return {"lock": threading.Lock()}


async def sends_too_much(node):
    await node.exchange(to={u: bytes(2000) for u in node.neighbors})


async def sends_to_a_stranger(node):
    await node.exchange(to={99: 1})


async def forgets_await(node):
    node.exchange(1)


async def uses_the_coroutine(node):
    inbox = node.exchange(1)
    return inbox.values()


async def awaits_asyncio(node):
    await asyncio.sleep(1)


@pytest.mark.parametrize(
    "program, says",
    [
        (sends_an_object, "cannot send a value of type object"),
        (returns_an_object, "result: cannot send a value of type lock"),
        (sends_too_much, "over the limit of 1,000"),
        (sends_to_a_stranger, "99 is not a neighbour"),
        (forgets_await, "lacks its await"),
        (uses_the_coroutine, "lacks its await"),
        (awaits_asyncio, "trio, not asyncio"),
    ],
)
def test_common_mistakes_are_explained(program, says):
    with pytest.raises(vicinal.NodeFailed, match=f"vertex 0 in round 0: .*{says}"):
        vicinal.run("path:2", program, max_message_bytes=1000)


def plain_function(node):
    return 1


async def takes_nothing():
    return 1


def holds_a_lock():
    lock = threading.Lock()

    async def program(node):
        return lock.locked()

    return program


@pytest.mark.parametrize(
    "program, options, says",
    [
        (plain_function, {}, "async def plain_function"),
        (takes_nothing, {}, "takes the node first"),
        (42, {}, "got 42"),
        ("flod", {}, "did you mean 'flood'"),
        ("absent.py:main", {}, "absent.py: no such file"),
        ("support:flood_some", {}, "did you mean 'flood_sum'"),
        (holds_a_lock(), {}, "cannot be sent to another process"),
        (flood_sum, {}, "missing a required argument: 'rounds'"),
        (flood_sum, {"params": {"rounds": 1, "round": 2}}, "unknown parameter 'round'"),
        (raises, {"programs": {9: raises}}, "no vertex 9"),
        (raises, {"mode": "thread"}, "unknown mode 'thread'"),
        (raises, {"worker": 2}, "did you mean 'workers'"),
        (raises, {"rounds": -1}, "rounds must be a whole number"),
        (raises, {"invariants": [raises]}, "a plain function"),
        (raises, {"preload": ["nonesuch"]}, "modules that exist"),
        (raises, {"round_timeout": 0}, "round_timeout must be"),
        (raises, {"mode": "process", "links": "trunk"}, "need mode='task'"),
    ],
)
def test_bad_input_names_its_cause(program, options, says):
    with pytest.raises(vicinal.InputError, match=says):
        vicinal.run("path:2", program, **options)


@pytest.mark.parametrize(
    "topology, mode", [("complete:1000000", "task"), ("ring:900000", "process")]
)
def test_what_cannot_fit_is_refused_with_the_estimate(topology, mode):
    with pytest.raises(vicinal.InputError, match=r"needs about .*iB of memory"):
        vicinal.run(topology, raises, mode=mode)


def test_a_stopped_host_cannot_hold_up_a_large_command():
    with vicinal.Network("path:2", flood_sum, params={"rounds": 3}, round_timeout=1) as net:
        os.kill(net.pid(0), signal.SIGSTOP)
        net.tell(0, bytes(4 << 20))
        with pytest.raises(vicinal.RoundTimeout, match=r"vertex 0 .* it is stopped"):
            net.step()


def test_hosts_end_even_if_their_supervisor_is_killed():
    with pytest.raises(KeyboardInterrupt), vicinal.Network("path:2", misbehaving(spins)) as net:
        hosts = [psutil.Process(net.pid(v)) for v in (0, 1)]
        for host in hosts:
            host.suspend()
        hosts[0].parent().kill()
        raise KeyboardInterrupt
    assert not survivors(hosts)


def test_an_interrupt_ends_every_spinning_vertex_in_this_process():
    spinning = threading.Event()

    async def program(node):
        spinning.set()
        await spins(node)

    def interrupt():
        if spinning.is_set():
            raise KeyboardInterrupt

    net = vicinal.Network("ring:4", program, workers=0, allow_shared="spinning")
    net.checkpoint = interrupt
    with pytest.raises(KeyboardInterrupt):
        net.__enter__()
    assert "vicinal" not in [thread.name for thread in threading.enumerate()]
