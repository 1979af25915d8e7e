"""What could tie an asyncio vertex's result to its process: imports, globals and the collector."""

import asyncio
import contextvars
import gc
import importlib
import random
import sys
import tempfile
import time
import uuid
from asyncio import as_completed
from datetime import datetime

import numpy as np
import pytest

import vicinal


def run(main, topology="path:2", **options):
    return vicinal.run(topology, vicinal.on_asyncio(main), **{"workers": 0, "seed": 1} | options)


def draws():
    return [random.random(), np.random.rand(), random.Random().random(), uuid.uuid4().hex]


LIBRARY = """
import os, random, time, uuid, numpy
AT_IMPORT = [time.time(), random.random(), numpy.random.rand(), uuid.uuid4().hex]
cache = []
def use():
    if not cache:
        cache.extend([random.Random(), os.urandom(8)])
"""


def test_a_librarys_import_and_first_use_shift_no_draws(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "lazy_library.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(folder)

    async def main(node, first):
        await asyncio.sleep(1 + (node.id != first))
        library = importlib.import_module("lazy_library")
        library.use()
        tempfile.TemporaryDirectory().cleanup()
        return draws(), library.AT_IMPORT

    results = []
    for first in (0, 1):
        results.append(run(main, params={"first": first}).results)
        del sys.modules["lazy_library"]
    assert results[0] == results[1] and results[0][0][0] != results[0][1][0]


async def seldom_used(node):
    loop, started = asyncio.get_running_loop(), []

    async def start(number):
        started.append(number)

    for next_done in as_completed([start(number) for number in range(9)]):
        await next_done
    done, _ = await asyncio.wait([loop.run_in_executor(None, int, n) for n in range(9)])
    random.seed(), np.random.seed()
    drawn = [*draws(), *contextvars.Context().run(draws), uuid.uuid1().hex, uuid.uuid1().hex]
    drawn += [uuid.uuid7().hex] if hasattr(uuid, "uuid7") else []
    clocks = [time.clock_gettime(time.CLOCK_MONOTONIC), time.clock_gettime_ns(time.CLOCK_REALTIME)]
    return started, clocks, time.asctime() == time.ctime(), drawn, [f.result() for f in done]


def test_seldom_used_draws_clocks_and_orders():
    first, second = run(seldom_used).results, run(seldom_used, workers=2).results
    assert first == second and first[0][:3] == (list(range(9)), [0, 1735689600 * 10**9], True)
    assert len({*first[0][3], *first[1][3]}) == 2 * len(first[0][3])


def test_a_date_method_taken_during_a_run_can_be_sent_later():
    with vicinal.Network("path:1", vicinal.on_asyncio(lambda n: n.recv()), workers=0) as net:
        net.step(1)
        now = datetime.now

    async def main(node):
        return now().timestamp()

    assert run(main, "path:1", workers=1).results == {0: 1735689600}


@pytest.mark.parametrize(
    "line, use, label",
    [
        ("X = uuid.uuid4().hex", "X", "X"),
        ("X: object = random.Random()", "X.random()", "X"),
        ("X, Y = 1 + now(), 2", "X", "X"),
        ("class C: X = datetime.datetime.now().year", "C.X", "C.X"),
        ("X = random.randrange(9)", "X", "X"),
        ("X = random.Random(1)", "X.random()", None),
        ("random.seed(1); X = random.random()", "X", None),
        ("X = lambda: now(); UNUSED = now()", "X()", None),
    ],
)
def test_a_draw_or_clock_at_import_is_refused(tmp_path, line, use, label):
    (file := tmp_path / "early.py").write_text(
        f"import datetime, random, uuid\nfrom time import time as now\n{line}\n"
        f"async def main(node): return {use}\n"
    )
    program = f"asyncio:{file}:main"
    if label:
        with pytest.raises(vicinal.InputError, match=rf"^{label} is set from .*early.py, line 3"):
            vicinal.run("path:1", program, workers=0)
    assert vicinal.run("path:1", program, workers=0, allow_shared=[label] * bool(label)).results


def in_a_cycle(*held):
    cycle = [*held]
    cycle.append(cycle)


@pytest.mark.parametrize("collects", [False, True])
def test_the_collector_closes_no_stream_and_no_generator(collects):
    async def main(node):
        async def numbers():
            try:
                yield
            finally:
                node.emit(closed=node.round)

        accepted = asyncio.Queue()
        await asyncio.start_server(lambda *ends: accepted.put_nowait(ends), port=7)
        await anext(generator := numbers())
        in_a_cycle(generator, await asyncio.open_connection("localhost", 7))
        del generator
        reader, _writer = await accepted.get()
        if collects:
            gc.collect()
        await asyncio.sleep(1)
        return reader.at_eof(), node.round

    ran = run(main, "path:1")
    assert ran.results == {0: (False, ran.latest[0]["closed"])}


@pytest.mark.parametrize("how", ["send", "call_soon"])
def test_a_finalizer_that_the_collector_runs_may_not_act(how):
    async def main(node):
        class Farewell:
            def __del__(self):
                node.send(0, "bye") if how == "send" else loop.call_soon(int)

        loop = asyncio.get_running_loop()
        Farewell()  # freed at once, which is the same in every run
        node.emit(got_here=True)
        await asyncio.sleep(1)
        in_a_cycle(Farewell())
        gc.collect()

    with pytest.raises(vicinal.NodeFailed, match=r"(?s)round 100: the garbage collector.*__del__"):
        run(main, "path:1")
