"""What cannot be copied for each vertex stops the run, unless it is allowed."""

import functools
import random
import threading

import networkx as nx
import numpy as np
import pytest
import scipy.stats
import trio

import vicinal
from vicinal.faults import Tamper

IN_ONE_WORKER = pytest.mark.parametrize("workers", [0, 1])


def test_the_callers_objects_are_left_as_they_were():
    seen, count = [], 0

    async def program(node):
        nonlocal count
        count += 1
        seen.append(node.id)
        await node.exchange()
        return count, seen

    with vicinal.Network("path:2", program, workers=0) as net:
        assert (count, seen) == (0, [])
        assert net.finish().results == {0: (1, [0]), 1: (1, [1])}
    assert (count, seen) == (0, [])


def test_a_generator_cannot_be_copied_and_is_named():
    tickets = (k for k in range(9))

    async def program(node):
        return next(tickets)

    with pytest.raises(vicinal.InputError, match=r"share tickets.*generator.*allow_shared"):
        vicinal.run("path:2", program, workers=0)
    run = vicinal.run("path:2", program, workers=0, allow_shared="tickets")
    assert sorted(run.results.values()) == [0, 1]
    with pytest.raises(vicinal.InputError, match="did you mean 'tickets'"):
        vicinal.run("path:2", program, workers=0, allow_shared=["tickets", "ticket"])


@IN_ONE_WORKER
@pytest.mark.parametrize("kind", ["array", "objects", "dict", "graph"])
def test_a_large_table_is_shared_and_must_not_change(kind, workers):
    table = {
        "array": lambda: np.zeros((100_000, 5)),
        "objects": lambda: np.full((30_000, 2), "text", object),
        "dict": lambda: {k: [0] for k in range(20_000)},
        "graph": lambda: nx.path_graph(5_000),
    }[kind]()

    async def program(node, writes):
        assert len(table.nodes if kind == "graph" else table) > 1000
        await node.exchange()
        if writes and node.id == 7:
            row = table[0][1] if kind == "graph" else table[3]
            row[0] = 1
        return id(table)

    run = functools.partial(vicinal.run, "ring:100", program, workers=workers, links="trunk")
    assert len(set(run(params={"writes": False}).results.values())) == 1
    with pytest.raises(vicinal.NodeFailed, match=r"table has changed(?s:.*)allow_shared=\['table"):
        run(params={"writes": True}, on_failure="continue")


@IN_ONE_WORKER
def test_an_object_keeps_its_own_small_state_beside_a_large_table(workers):
    class Program:
        def __init__(self):
            self.table, self.seen = np.zeros(500_000), []

        async def __call__(self, node):
            self.seen.append(node.id)
            await node.exchange()
            return self.seen, id(self.table)

    results = vicinal.run("ring:100", Program(), workers=workers, links="trunk").results
    assert results == {v: ([v], results[0][1]) for v in range(100)}


@IN_ONE_WORKER
def test_an_attribute_that_appears_on_a_class_is_named(workers):
    class Board:
        pass

    async def program(node):
        Board.leader = getattr(Board, "leader", node.id)
        return Board.leader

    with pytest.raises(vicinal.NodeFailed, match=r"Board\.leader has changed"):
        vicinal.run("path:2", program, workers=workers)


@IN_ONE_WORKER
def test_what_threads_change_is_named(workers):
    seen = []

    async def program(node):
        await trio.to_thread.run_sync(lambda: seen.append(node.id))
        await node.exchange()
        seen.clear()

    with pytest.raises(vicinal.NodeFailed, match="seen has changed, and the program uses threads"):
        vicinal.run("path:2", program, workers=workers)


@IN_ONE_WORKER
def test_a_cache_can_be_allowed(workers):
    @functools.cache
    def table():
        return object()

    async def program(node):
        table()
        await node.exchange()
        return table.cache_info().hits

    assert set(vicinal.run("ring:3", program, workers=workers).results.values()) == {0}
    run = vicinal.run("ring:3", program, workers=workers, allow_shared=["table"])
    assert set(run.results.values()) == {2}


def test_copies_of_params_count_in_the_memory_estimate():
    async def program(node, table):
        return id(table)

    table = np.ones(5_000_000)
    with pytest.raises(vicinal.InputError, match=r"own copy of params .* needs about .*TiB"):
        vicinal.run("ring:50000", program, params={"table": table})
    run = vicinal.run("ring:4", program, params={"table": table}, workers=0, allow_shared="table")
    assert set(run.results.values()) == {id(table)}


async def draws_globally(node):
    found = []
    for _ in range(3):
        found += [random.random(), np.random.normal(), float(scipy.stats.expon.rvs())]
        found.append(await trio.to_thread.run_sync(random.random))
        thread = threading.Thread(target=lambda into: into.append(np.random.rand()), args=[found])
        thread.start()
        thread.join()
        await node.exchange()
    return found


def test_global_generators_follow_the_seed_and_the_vertex(placement):
    expected = vicinal.run("path:3", draws_globally, seed=1, workers=0).results
    assert vicinal.run("path:3", draws_globally, seed=1, **placement).results == expected
    other = vicinal.run("path:3", draws_globally, seed=2, workers=0).results
    assert len({x for found in [*expected.values(), *other.values()] for x in found}) == 90


def test_a_vertex_may_seed_the_global_generators_as_any_program_does(placement):
    async def program(node):
        random.seed(node.id)
        np.random.seed(node.id)
        first = np.random.normal()
        state = np.random.get_state()
        await node.exchange()
        np.random.set_state(state)
        await node.exchange()
        return random.random(), [first, np.random.normal()]

    assert vicinal.run("path:3", program, **placement).results == {
        v: (random.Random(v).random(), np.random.RandomState(v).normal(size=2).tolist())
        for v in range(3)
    }


def test_the_callers_own_streams_go_on_undisturbed():
    random.seed(5)
    np.random.seed(5)
    with vicinal.Network("path:2", draws_globally, workers=0) as net:
        during = random.random(), np.random.normal()
        net.finish()
    python, numpy = random.Random(5), np.random.RandomState(5)
    assert during == (python.random(), numpy.normal())
    assert (random.random(), np.random.normal()) == (python.random(), numpy.normal())


def test_a_tamper_function_with_state_and_draws_is_the_same_everywhere(placement):
    seen = []

    def tamper(sender, receiver, round, message):
        seen.append(message)
        return len(seen), random.random()

    async def program(node):
        return [dict(await node.exchange(0)) for _ in range(3 - node.restarts)]

    options = {"faults": [Tamper(tamper), "crash:nodes=1,at=1,restart=2"], "seed": 1}
    results = vicinal.run("ring:4", program, **options, **placement).results
    assert results == vicinal.run("ring:4", program, **options, mode="process").results
    assert [count for count, _ in results[3][2].values()] == [5, 6]


def test_sums_round_alike_in_the_callers_process():
    async def program(node):
        values = node.rng.random(100_000)
        return float(values @ values)

    results = [vicinal.run("path:2", program, seed=1, workers=k).results for k in (0, 1)]
    assert results[0] == results[1]
