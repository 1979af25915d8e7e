"""Streams under faults: two `Connection`s joined in memory, and whole runs."""

import asyncio
import random
from collections import defaultdict

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import vicinal
from vicinal.nodes.asyncio_programs.connection import BUFFER, Connection

RATES = st.floats(0, 0.6)


@settings(derandomize=True, max_examples=60, deadline=None, phases=[Phase.generate])
@given(
    st.integers(), RATES, RATES, RATES, st.lists(st.integers(0, 3 * BUFFER), min_size=2, max_size=2)
)
def test_each_end_reads_exactly_what_the_other_wrote(seed, loss, delay, duplication, sizes):
    rng = random.Random(seed)
    ends = Connection(1, 0, 0, 0.01), Connection(2, 1, 0, 0.01)
    data = [rng.randbytes(size) for size in sizes]
    unwritten, read, on_the_way = list(map(memoryview, data)), [b"", b""], defaultdict(list)
    for round in range(100_000):
        for side, segment in on_the_way.pop(round, ()):
            ends[side].receive(*segment, round)
        for side, end in enumerate(ends):
            if end.established and rng.random() < 0.5:
                unwritten[side] = unwritten[side][
                    end.write(unwritten[side][: rng.randrange(BUFFER)]) :
                ]
                end.shut = not unwritten[side]
            if rng.random() < 0.2:  # seldom, so that buffers fill
                size = rng.randrange(2 * BUFFER)
                read[side] += end.inbound[:size]
                del end.inbound[:size]
            segment = end.segment(round)
            for _ in range(
                bool(segment and rng.random() >= loss) * (1 + (rng.random() < duplication))
            ):
                late = rng.randrange(1, 20) * (rng.random() < delay)
                on_the_way[round + 1 + late].append((1 - side, segment))
        if all(end.at_eof and not end.inbound for end in ends):
            break
    assert read == data[::-1] and all(end.at_eof and not end.error for end in ends)


async def echo(node, sizes):
    async def handle(reader, writer):
        while data := await reader.read(50_000):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def ask(size):
        reader, writer = await asyncio.open_connection(node.address(1 - node.id), 7)
        writer.write(data := random.randbytes(size))
        writer.write_eof()
        return await reader.read() == data

    await asyncio.start_server(handle, port=7)
    right = await asyncio.gather(*map(ask, sizes))
    await asyncio.sleep(3600)  # serving the other
    return right


@settings(derandomize=True, max_examples=15, deadline=None, phases=[Phase.generate])
@given(st.integers(0, 2**32), RATES, RATES, RATES, st.lists(st.integers(0, 4 * BUFFER), max_size=3))
def test_runs_deliver_exactly_the_bytes_written(seed, loss, delay, duplication, sizes):
    faults = [f"drop:p={loss:.2f}", f"delay:p={delay:.2f},by=7", f"duplicate:p={duplication:.2f}"]
    options = {"params": {"sizes": sizes}, "faults": faults, "seed": seed, "workers": 0}
    run = vicinal.run("path:2", vicinal.on_asyncio(echo), **options)
    assert run.results == dict.fromkeys([0, 1], [True] * len(sizes))


async def ticker(node):
    """Vertex 1 writes every second. Gives what ended that, and when."""
    if node.id == 0:
        await asyncio.start_server(lambda *ends: kept.append(ends), port=7)
        kept = []
        await asyncio.Event().wait()
    try:
        reader, writer = await asyncio.open_connection(node.address(0), 7)
        reading = asyncio.ensure_future(reader.read())
        while not (await asyncio.wait([reading], timeout=1))[0]:
            writer.write(b"tick")
        await reading
    except OSError as error:
        return type(error).__name__, int(asyncio.get_running_loop().time())


@pytest.mark.parametrize(
    "fault, mode, ending",
    [
        ("crash:nodes=0,at=250,restart=260", "process", ("ConnectionResetError", 3)),
        ("crash:nodes=0,at=250", "task", ("TimeoutError", 927)),
        ("crash:nodes=0,at=0", "task", ("TimeoutError", 127)),
    ],
)
def test_a_restarted_peer_resets_and_a_dead_one_times_out(fault, mode, ending):
    run = vicinal.run("path:2", vicinal.on_asyncio(ticker), faults=[fault], mode=mode)
    assert run.results == {1: ending}


async def write_and_return(node):
    if node.id == 1:
        _, writer = await asyncio.open_connection(node.address(0), 7)
        writer.write(bytes(5 * BUFFER))
        return "written"
    accepted = asyncio.Queue()
    await asyncio.start_server(lambda *ends: accepted.put_nowait(ends), port=7)
    reader, _writer = await accepted.get()
    await asyncio.sleep(30)
    return len(await reader.read())


def test_what_main_wrote_is_delivered_after_it_returns():
    program = vicinal.on_asyncio(write_and_return)
    run = vicinal.run("path:2", program, faults=["drop:p=0.3"], seed=1, workers=0)
    assert run.results == {0: 5 * BUFFER, 1: "written"} and run.stats["rounds"] < 4000
    cut_short = vicinal.run("path:2", program, rounds=100, workers=0, trace=True)
    assert cut_short.results == {1: "written"}
    assert vicinal.replay(cut_short, node=1).difference is None


@pytest.mark.parametrize("faults", [[], ["drop:p=0.2"]])
def test_parallel_uploads_wait_for_room_in_the_links_message(faults):
    options = {"params": {"sizes": [30_000] * 40}, "faults": faults, "seed": 1, "workers": 0}
    run = vicinal.run("path:2", vicinal.on_asyncio(echo), max_message_bytes=100_000, **options)
    assert run.results == dict.fromkeys([0, 1], [True] * 40)


@pytest.mark.parametrize("placement", [{"workers": 0}, {"mode": "process"}])
def test_a_vertex_that_has_returned_delivers_and_does_not_crash(placement):
    program, faults = vicinal.on_asyncio(write_and_return), ["crash:nodes=1,at=20,restart=60"]
    run = vicinal.run("path:2", program, faults=faults, trace=True, **placement)
    assert run.results == {0: 5 * BUFFER, 1: "written"}
    assert run.stats["rounds"] == vicinal.run("path:2", program, workers=0).stats["rounds"]
    assert vicinal.replay(run, node=1).difference is None


def test_two_writers_that_never_read_are_a_deadlock():
    async def main(node):
        kept = []
        await asyncio.start_server(lambda *ends: kept.append(ends), port=7)
        _, writer = await asyncio.open_connection(node.address(1 - node.id), 7)
        writer.write(bytes(10 * BUFFER))
        await writer.drain()

    with pytest.raises(vicinal.Deadlock, match=r"await writer\.drain"):
        vicinal.run("path:2", vicinal.on_asyncio(main), workers=0, round_s=1)
