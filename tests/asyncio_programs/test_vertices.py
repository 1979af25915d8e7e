"""An asyncio vertex's clock, randomness, addresses and errors, and its place in a run."""

import asyncio
import dataclasses
import os
import pickle
import random
import secrets
import socket
import ssl
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime
from time import monotonic

import networkx as nx
import numpy as np
import pytest
from support import PLACEMENTS, cli

import vicinal


def run(main, topology="path:2", **options):
    placement = {} if options.keys() & {"mode", "workers"} else {"workers": 0}
    return vicinal.run(topology, vicinal.on_asyncio(main), **placement, **options)


@dataclasses.dataclass
class Stamped:
    at: float = dataclasses.field(default_factory=time.time)
    on: datetime = dataclasses.field(default_factory=datetime.now)


calls = []


async def observe(node):
    await asyncio.sleep(86_400 + node.id)
    await asyncio.to_thread(calls.append, node.id)
    stamped, started = Stamped(), []

    async def start(number):
        started.append(number)

    for next_done in asyncio.as_completed([start(number) for number in range(9)]):
        await next_done
    done, _ = await asyncio.wait([asyncio.create_task(asyncio.sleep(0, n)) for n in range(9)])
    clocks = [monotonic(), stamped.at, stamped.on.timestamp(), datetime.now(UTC).isoformat()]
    draws = [random.random(), os.urandom(4), secrets.token_hex(), str(uuid.uuid4())]
    draws += [random.Random().random(), np.random.default_rng().random()]
    return clocks, draws, [task.result() for task in done], started, calls, date.today().year


def test_clocks_and_draws_are_the_vertexs_own_in_every_placement():
    run(observe, "path:1")  # a later run in this process must find things as the first did
    first, *others = (run(observe, "path:3", seed=1, **p) for p in PLACEMENTS.values())
    assert all(other.results == first.results for other in others)
    clocks, draws, _, started, own_calls, year = first.results[1]
    assert clocks == [86_401, 1735776001, 1735776001, "2025-01-02T00:00:01+00:00"]
    assert (started, own_calls, year) == (list(range(9)), [1], 2025)
    for different in (first.results[0][1], run(observe, "path:3", seed=2).results[1][1]):
        assert all(a != b for a, b in zip(draws, different, strict=True))
    assert first.stats["rounds"] == 8_640_200


def test_other_threads_keep_the_real_clock_and_randomness():
    inside, seen = threading.Event(), threading.Event()
    before, looks = time.time(), []

    def look():
        inside.wait()
        with socket.socket() as sock:
            real = os.fstat(sock.fileno())
        looks.append(
            (time.time(), datetime.now().timestamp(), os.urandom(16), ssl.RAND_bytes(16), real)
        )
        assert pickle.loads(pickle.dumps(time.time)) is time.time
        seen.set()

    async def main(node):
        inside.set()
        seen.wait()

    for _ in range(2):
        inside.clear(), seen.clear()
        (thread := threading.Thread(target=look)).start()
        run(main, "path:1", seed=1, allow_shared=True)
        thread.join()
    assert min(looks[0][:2]) >= before - 1 and looks[0][2] != looks[1][2]
    assert looks[0][3] != looks[1][3]
    assert time.time.__self__ is time and "__new__" not in vars(socket.socket)


def test_a_wait_for_less_than_a_rounding_error_ends():
    async def main(node):
        loop = asyncio.get_running_loop()
        for deadline in (0.07, 0.1 + 0.2, 0.57 + 1e-12):
            while loop.time() < deadline:
                await asyncio.sleep(deadline - loop.time())
        return node.round

    assert run(main, "path:1").results == {0: 58}


def test_names_addresses_and_broadcasts():
    async def main(node):
        loop, heard = asyncio.get_running_loop(), []

        class Ear(asyncio.DatagramProtocol):
            def datagram_received(self, data, sender):
                heard.append((data, sender))

            def error_received(self, error):
                heard.append(error.strerror)

        transport, _ = await loop.create_datagram_endpoint(
            Ear, ("0.0.0.0", 9), allow_broadcast=True
        )
        transport.sendto(node.id.encode(), ("255.255.255.255", 9))
        if node.id == "a":
            transport.sendto(b"far", ("C", 9))
            assert (await loop.getaddrinfo("c", 1))[0][4] == (node.address("c"), 1)
            with pytest.raises(OSError, match="not a neighbour"):
                await asyncio.open_connection("127.0.0.9", 9)
            with pytest.raises(socket.gaierror, match="nor the label of a vertex"):
                await loop.getaddrinfo("nobody.invalid", 9)
            with pytest.raises(ValueError, match="'d' is not a vertex"):
                node.address("d")
        await asyncio.sleep(1)
        return heard

    results = run(main, nx.path_graph("abc")).results
    assert results["a"] == [
        "No route to 127.1.0.3: it is not a neighbour",
        (b"b", ("127.1.0.2", 9)),
    ]
    assert results["b"] == [(b"a", ("127.1.0.1", 9)), (b"c", ("127.1.0.3", 9))]


def test_send_copies_and_tell_has_no_sender():
    async def main(node):
        value = [(node.id,)]
        for u in (1 - node.id, node.id):
            node.send(u, value)
        value.clear()
        return [await node.recv() for _ in range(3)]

    with vicinal.Network("path:2", vicinal.on_asyncio(main), workers=0) as net:
        net.step(500)  # no deadlock, since the caller may act
        net.tell_all("go")
        assert net.finish().results[0] == [(0, [(0,)]), (1, [(1,)]), (None, "go")]


async def counter(node):
    node.store["lives"] = [*node.store.get("lives", []), os.getpid()]
    for count in range(5):
        node.emit(count=count)
        await asyncio.sleep(1)
    return node.store["lives"]


def test_a_restart_is_a_new_process_with_the_store_and_invariants_see_emits():
    lives = run(counter, mode="process", faults=["crash:nodes=0,at=150,restart=300"]).results[0]
    assert len(set(lives)) == 2

    def small(latest):
        return all(values["count"] < 3 for values in latest.values())

    with pytest.raises(vicinal.InvariantViolated) as violated:
        run(counter, invariants=[small])
    assert violated.value.round == 300


async def explode():
    await asyncio.sleep(1)
    raise KeyError("boom")


async def fails(node, how):
    if node.id == 1 and how == "callback":
        asyncio.get_running_loop().call_later(1, {}.pop, "boom")
    elif node.id == 1 and how == "main":
        await explode()
    elif node.id == 1:
        held = [asyncio.create_task(explode())]
        if how == "dropped":
            held.clear()
    await asyncio.sleep(5)


@pytest.mark.parametrize(
    "how, options, round",
    [
        ("main", {}, 100),
        ("callback", {}, 100),
        ("dropped", {}, 100),
        ("held", {}, 500),
        ("held", {"rounds": 200}, 200),
        ("held", {"faults": ["crash:nodes=1,at=300"]}, 300),
    ],
)
def test_an_error_anywhere_fails_the_vertex_and_replays(how, options, round):
    with pytest.raises(vicinal.NodeFailed, match=r"vertex 1 .* KeyError: 'boom'") as failed:
        run(fails, params={"how": how}, trace=True, **options)
    assert failed.value.round == round
    assert ("in explode" in failed.value.traceback) == (how != "callback")
    for node in (None, 1):
        assert vicinal.replay(failed.value.partial, node=node).difference is None


async def loses_a_timed_out_task(node):
    async def wait():
        async with asyncio.timeout(1):
            await node.recv()

    asyncio.create_task(wait())  # noqa: RUF006
    await asyncio.sleep(5)


async def has_a_failing_handler(node):
    await asyncio.start_server(lambda *ends: explode(), port=1)
    _ends = await asyncio.open_connection("localhost", 1)
    await asyncio.sleep(5)


@pytest.mark.parametrize(
    "main, error", [(loses_a_timed_out_task, "TimeoutError"), (has_a_failing_handler, "KeyError")]
)
def test_a_task_that_only_asyncio_holds_fails_the_vertex_at_once(main, error):
    with pytest.raises(vicinal.NodeFailed, match=f"in round 10[03]: raised {error}"):
        run(main, "path:1")


async def a_protocol_raises(loop):
    class Reader(asyncio.Protocol):
        def data_received(self, data):
            raise FileNotFoundError("boom")

    await loop.create_server(Reader, port=1)
    transport, _ = await loop.create_connection(asyncio.Protocol, "localhost", 1)
    transport.write(b"x")


def failed_future(loop):
    (future := loop.create_future()).set_exception(KeyError("boom"))
    return future


UNAWAITED = {
    "gather": lambda loop: asyncio.gather(explode(), asyncio.sleep(2)),
    "shield": lambda loop: asyncio.shield(explode()),
    "executor": lambda loop: loop.run_in_executor(None, {}.pop, "boom"),
    "Task": lambda loop: asyncio.Task(explode()),
    "threadsafe": lambda loop: asyncio.run_coroutine_threadsafe(explode(), loop),
    "future": failed_future,
}


@pytest.mark.parametrize("start", UNAWAITED)
@pytest.mark.parametrize("then", ["dropped", "held", "asked"])
def test_an_error_in_a_future_fails_the_vertex_unless_it_is_asked_for(start, then):
    async def main(node):
        held = [UNAWAITED[start](asyncio.get_running_loop())] * (then != "dropped")
        await asyncio.sleep(5)
        return then == "asked" and repr(held[0].exception())

    if then == "asked":
        assert run(main, "path:1").results == {0: "KeyError('boom')"}
    else:
        with pytest.raises(vicinal.NodeFailed, match="raised KeyError: 'boom'"):
            run(main, "path:1")


def test_an_os_error_in_a_protocol_fails_the_vertex():
    async def main(node):
        await a_protocol_raises(asyncio.get_running_loop())
        await asyncio.sleep(1)

    with pytest.raises(vicinal.NodeFailed, match="raised FileNotFoundError: boom"):
        run(main, "path:1")


def test_an_error_after_the_last_round_is_printed(capfd):
    async def main(node):
        try:
            await asyncio.gather(asyncio.sleep(9))
        finally:
            raise KeyError("boom")

    ran = run(main, "path:1", rounds=5)
    assert ran.unfinished == [0] and "KeyError: 'boom'" in capfd.readouterr().err


@pytest.mark.parametrize("work, limit", [(0.095, 0.1), (0.001, 0.009), (0.1, 0.095)])
def test_within_a_round_the_earlier_timer_wins(work, limit):
    async def main(node):
        with suppress(TimeoutError):
            async with asyncio.timeout(limit):
                return await asyncio.create_task(asyncio.sleep(work, True))
        return False

    assert run(main, "path:1").results == {0: work < limit}


@pytest.mark.parametrize("placement", [{"workers": 0}, {"mode": "process"}])
def test_a_failure_can_count_as_a_crash(placement):
    ran = run(fails, params={"how": "dropped"}, on_failure="continue", **placement)
    assert (ran.results, ran.crashed) == ({0: None}, [1]) and "boom" in ran.failures[1]


def test_an_error_that_is_handled_later_is_no_failure():
    async def main(node):
        task = asyncio.create_task(explode())
        await asyncio.sleep(2)
        with pytest.raises(KeyError):
            await task
        handled = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: handled.append(1))
        asyncio.get_running_loop().call_soon({}.pop, "boom")
        await asyncio.sleep(0)
        return handled

    assert run(main, "path:1").results == {0: [1]}


async def waits(node):
    await asyncio.sleep(node.id)
    await (node.recv() if node.id else asyncio.sleep(float("inf")))


@pytest.mark.parametrize(
    "options", [{"workers": 0}, {"mode": "process", "faults": ["reset:p=0.1"]}]
)
def test_a_deadlock_says_where_each_waits_and_replays(options):
    with pytest.raises(vicinal.Deadlock, match="in round 100") as failed:
        run(waits, trace=True, **options)
    for vertex in (0, 1):
        assert f"Vertex {vertex} waits in\n  task main:" in str(failed.value)
    assert str(failed.value).count("await (node.recv()") == 2
    for node in (None, 0):
        assert (replay := vicinal.replay(failed.value.partial, node=node)).difference is None
    assert "await (node.recv()" in replay.notes[-1]


def test_a_pending_restart_is_no_deadlock():
    async def main(node):
        if node.restarts:
            return node.send(1, "back")
        return await node.recv()

    assert run(main, faults=["crash:nodes=0,at=5,restart=900"]).results[1] == (0, "back")


def test_a_spinning_task_times_out():
    async def spin():
        while True:
            pass

    async def main(node):
        await (asyncio.create_task(spin()) if node.id else node.recv())

    with pytest.raises(vicinal.RoundTimeout, match=r"(?s)vertex 1 .* in spin"):
        run(main, workers=1, round_timeout=0.5)


async def blocks(node):
    socket.create_connection((node.address(), 9))


async def reads_a_pipe(node):
    asyncio.get_running_loop().add_reader(0, print)


async def starts_a_thread(node):
    threading.Thread(target=print).start()


@pytest.mark.parametrize(
    "main, words",
    [
        (blocks, "blocking socket is outside the emulation"),
        (reads_a_pipe, "real descriptor is outside the emulation"),
        (starts_a_thread, "a thread is outside the emulation"),
        (lambda node: asyncio.create_subprocess_exec("true"), "a subprocess is outside"),
        (lambda node: asyncio.open_unix_connection("none"), "a Unix socket is outside"),
        (
            lambda node: asyncio.start_server(print, "::", 1),
            "only IPv4|could not bind",
        ),
        (lambda node: node.exchange(1), "has no node.exchange: use node.send"),
        (lambda node: node.send(5, 1), "5 is not a neighbour"),
        (lambda node: asyncio.sleep(0, object()), "the program's result: cannot send"),
    ],
)
def test_what_cannot_be_done_says_so(main, words):
    with pytest.raises(vicinal.NodeFailed, match=words):
        run(main)


def test_bad_programs_and_neighbours():
    with pytest.raises(vicinal.InputError, match="takes an `async def` function"):
        vicinal.on_asyncio(print)
    with pytest.raises(vicinal.InputError, match="write asyncio:service:fn"):
        vicinal.run("path:2", "asyncio:service")
    with pytest.raises(vicinal.NodeFailed, match=r"run it as vicinal\.on_asyncio"):
        vicinal.run("path:2", lambda node: node.recv(), workers=0)
    with pytest.raises(vicinal.InputError, match="unknown parameter 'hw'"):
        run(fails, params={"how": "main", "hw": 1})
    with pytest.raises(vicinal.NodeFailed, match="vertex 0 sent it 'hello', which is not a list"):
        run(waits, programs={0: lambda node: node.exchange("hello")})


SERVICE = """
import asyncio, vicinal

async def main(node, word="hi"):
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_datagram_endpoint(asyncio.DatagramProtocol, ("0.0.0.0", 53))
    transport.sendto(word.encode(), (node.address(1 - node.id), 53))
    await asyncio.sleep(1)
    return word

@vicinal.on_asyncio
async def decorated(node):
    return await main(node)
"""


@pytest.mark.slow
@pytest.mark.parametrize("program", ["asyncio:service.py:main", "service.py:decorated"])
def test_commands_and_experiment_files(tmp_path, program):
    (tmp_path / "service.py").write_text(SERVICE)
    (tmp_path / "e.toml").write_text(f'program = "{program}"\ntopology = "path:2"\n')
    for command, expected in [
        (["run", "path:2", program, "--trace", "--out", "out"], "hi"),
        (["trace", "out"], "[['udp', 53, 53, b'hi']]"),
        (["replay", "out"], "identical"),
        (["replay", "out", "--node", "1"], "identical"),
        (["report", "out"], ".html"),
        (["sweep", "e.toml", "--out", "swept"], "swept"),
    ]:
        done = cli(*command, cwd=tmp_path)
        assert done.returncode == 0 and expected in done.stdout + done.stderr, done


def test_a_trio_program_imports_no_asyncio():
    script = """
import sys, vicinal
async def program(node): return "asyncio" in sys.modules
assert not any(vicinal.run("path:2", program, trace=True).results.values())
assert "asyncio" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-Pc", script]).returncode == 0


@pytest.mark.slow
def test_coverage_sees_the_lines_that_workers_ran(tmp_path):
    (tmp_path / "service.py").write_text(SERVICE)
    (tmp_path / "test_it.py").write_text(
        "import service, vicinal\n"
        "def test_it(): assert vicinal.run('path:2', service.decorated, mode='process').results\n"
    )
    command = [sys.executable, "-m", "pytest", "--cov=service", "--cov-fail-under=100"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
