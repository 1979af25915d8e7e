"""What programs can rely on, in every mode and on both kinds of link."""

import time

import networkx as nx
import numpy as np
import pytest
import trio
from support import checksum, flood_sum

import vicinal


@pytest.mark.parametrize(
    "side, rounds, links, expected",
    [(8, 1000, "edge", 738663), (32, 100, "trunk", 276061), (100, 10, "trunk", 628289)],
)
def test_flood_sum_checksums(side, rounds, links, expected):
    run = vicinal.run(f"torus:{side}x{side}", flood_sum, params={"rounds": rounds}, links=links)
    assert checksum(run.results) == expected
    assert run.stats["rounds"] == rounds
    assert run.stats["sent"] == run.stats["delivered"] == 4 * side * side * rounds


async def uses_all_randomness(node):
    seen = []
    for _ in range(4):
        inbox = await node.exchange(int(node.rng.integers(1000)))
        flips = [node.flip(u, np.full(5, 0.5)).tolist() for u in node.neighbors]
        seen.append((dict(inbox), flips, node.shared(), node.coin(node.neighbors[0])))
        node.emit(total=sum(inbox.values()))
    return seen


def test_one_seed_gives_one_result_wherever_the_vertices_live():
    def outcome(seed=5, **options):
        run = vicinal.run("regular:n=12,d=3", uses_all_randomness, seed=seed, **options)
        return run.results, run.events, run.coins, run.counters

    expected = outcome(mode="process")
    for workers in range(4):
        for links in ("edge", "trunk"):
            assert outcome(workers=workers, links=links) == expected
    assert outcome(seed=6, workers=0)[0] != expected[0]


def test_adding_a_vertex_reseeds_no_other():
    async def draws(node):
        return node.rng.random(), [node.coin(u) for u in node.neighbors if u != "new"]

    graph = nx.path_graph(4)
    larger = nx.Graph([("new", 0), *graph.edges])
    before = vicinal.run(graph, draws, seed=1, workers=0).results
    after = vicinal.run(larger, draws, seed=1, workers=0).results
    assert before == {v: after[v] for v in graph}


def test_coins_are_shared_by_an_edge_and_fresh_otherwise():
    async def toss(node):
        tosses = []
        for _ in range(2):
            tosses += [{u: [node.coin(u), *node.coin(u, 2)] for u in node.neighbors}]
            await node.exchange()
        return tosses, node.shared(3).tolist()

    results = vicinal.run("ring:4", toss, workers=2).results
    numbers = set()
    for v, (tosses, shared) in results.items():
        assert shared == results[0][1]
        for round, by_neighbor in enumerate(tosses):
            for u, drawn in by_neighbor.items():
                assert drawn == results[u][0][round][v]
                numbers.update(drawn)
    assert len(numbers) == 4 * 2 * 3


def test_flips_are_aggregated_per_edge():
    async def flip(node):
        return {u: int(node.flip(u, np.full(4000, 0.25)).sum()) for u in node.neighbors}

    run = vicinal.run("path:3", flip, seed=1)
    assert len(run.coins) == 2
    assert run.coins[1, 0] == run.coins[0, 1] == (4000, run.results[0][1])
    assert abs(run.coins[1, 2].passes - 1000) < 5 * 27.4


def test_ends_that_disagree_on_a_flip_fail_the_run():
    async def flip(node):
        node.flip(node.neighbors[0], np.array([node.id, 1 - node.id]))

    with pytest.raises(vicinal.NodeFailed, match=r"edge \(0, 1\) disagree"):
        vicinal.run("path:2", flip)


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_a_change_travels_one_hop_per_round(rounds):
    async def absorb(node):
        state = node.attrs.get("input", 0)
        for _ in range(rounds):
            state = hash((state, *(await node.exchange(state)).values(), node.rng.random()))
        return state

    graph = nx.grid_2d_graph(6, 6)
    before = vicinal.run(graph, absorb, seed=3).results
    graph.nodes[1, 1]["input"] = 1
    after = vicinal.run(graph, absorb, seed=3).results
    changed = {v for v in graph if before[v] != after[v]}
    assert changed == set(nx.single_source_shortest_path_length(graph, (1, 1), rounds))


def test_no_vertex_passes_the_barrier_early(placement):
    async def clock(node):
        if node.id == 0:
            await trio.sleep(0.1)
        arrived = time.monotonic()
        await node.exchange()
        return arrived, time.monotonic()

    times = vicinal.run(nx.empty_graph(3), clock, **placement).results.values()
    assert max(arrived for arrived, _ in times) < min(left for _, left in times)


def test_large_messages_cross_every_edge_both_ways(placement):
    async def shout(node):
        for _ in range(2):
            inbox = await node.exchange(np.full(1 << 20, node.id + node.round, np.int64))
        return {u: (got.nbytes, set(np.unique(got).tolist())) for u, got in inbox.items()}

    run = vicinal.run("complete:3", shout, **placement)
    assert run.results == {v: {u: (8 << 20, {u + 1}) for u in range(3) if u != v} for v in range(3)}


async def greet(node):
    return node.neighbors, dict(await node.exchange(node.id))


def test_labels_isolated_vertices_and_neighbour_order(placement):
    graph = nx.Graph()
    graph.add_nodes_from(["z", (1, ("a", 2)), 7, "alone", "7"])
    graph.add_edges_from([(7, "7"), (7, "z"), (7, (1, ("a", 2)))])
    results = vicinal.run(graph, greet, **placement).results
    assert list(results) == list(graph)
    assert results[7][0] == tuple(results[7][1]) == ("z", (1, ("a", 2)), "7")
    assert results["7"] == ((7,), {7: 7})
    assert results["alone"] == ((), {})


def test_one_vertex(placement):
    assert vicinal.run("path:1", greet, **placement).results == {0: ((), {})}


def test_a_star_with_1500_leaves():
    run = vicinal.run("star:1501", greet)
    assert run.stats["tcp_connections"] == 1500
    assert run.results[0][1] == {leaf: leaf for leaf in range(1, 1501)}


def test_nodes_return_in_different_rounds(placement):
    async def linger(node):
        return [list(await node.exchange("hi")) for _ in range(node.id)]

    run = vicinal.run("complete:4", linger, **placement)
    assert run.results[0] == []
    assert run.results[3] == [[1, 2], [2], []]
    assert (run.stats["rounds"], run.stats["sent"], run.stats["delivered"]) == (3, 18, 8)
    assert run.stats["dropped_by"] == {"returned": 10}


def test_directed_messages_none_and_silence(placement):
    async def whisper(node):
        to = {1: None} if node.id == 0 else {}
        return dict(await node.exchange(to=to)), (await node.exchange()).deliveries

    results = vicinal.run("complete:3", whisper, **placement).results
    assert results == {0: ({}, []), 1: ({0: None}, []), 2: ({}, [])}


def test_vertices_share_nothing_that_they_can_change(placement):
    async def meddle(node, shared):
        shared.append(node.id)
        node.attrs["box"].append(node.id)
        for attrs in node.edge_attrs.values():
            attrs["box"].append(node.id)
        inbox = await node.exchange([])
        for message in inbox.values():
            message.append(node.id)
        await node.exchange()
        return shared, node.attrs["box"], [a["box"] for a in node.edge_attrs.values()], dict(inbox)

    graph, box = nx.complete_graph(3), []
    nx.set_node_attributes(graph, dict.fromkeys(graph, box), "box")
    nx.set_edge_attributes(graph, dict.fromkeys(graph.edges, box), "box")
    results = vicinal.run(graph, meddle, params={"shared": box}, **placement).results
    assert results[1] == ([1], [1], [[1], [1]], {0: [1], 2: [1]})
    assert box == []


def test_rounds_stops_the_run_and_lets_programs_clean_up(placement, tmp_path):
    async def endless(node):
        try:
            while node.id:
                await node.exchange(1)
        finally:
            (tmp_path / str(node.id)).write_text(str(node.round))

    run = vicinal.run("path:3", endless, rounds=4, **placement)
    assert (run.results, run.unfinished, run.stats["sent"]) == ({0: None}, [1, 2], 12)
    assert (tmp_path / "2").read_text() == "4"


def test_some_vertices_run_another_program():
    async def sensor(node, value):
        await node.exchange(value)

    async def sink(node, scale=1):
        return scale * sum((await node.exchange()).values())

    run = vicinal.run("star:4", sensor, programs={0: sink}, params={"value": 2, "scale": 10})
    assert run.results[0] == 60


def test_a_program_may_use_trio_between_rounds(placement):
    async def busy(node):
        ticks = []

        async def tick():
            ticks.append(node.id)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(tick)
            await node.exchange()
        with trio.fail_after(100):
            await node.exchange()
        with trio.move_on_after(0.01) as scope:
            await trio.sleep_forever()
        await node.exchange()
        return ticks, scope.cancelled_caught

    assert vicinal.run("path:2", busy, **placement).results == {0: ([0], True), 1: ([1], True)}


def test_printed_lines_name_their_vertex(mode, capsys):
    async def chatter(node):
        print("hello", end=" ")
        await trio.sleep(0)
        print(node.id)

    run = vicinal.run("path:3", chatter, mode=mode)
    assert run.output == {v: f"hello {v}\n" for v in range(3)}
    assert "[2] hello 2\n" in capsys.readouterr().out


def test_an_inbox_can_be_passed_on_as_a_dict():
    async def forward(node):
        return await node.exchange(await node.exchange(node.id))

    results = vicinal.run("path:2", forward).results
    assert results == {0: {1: {0: 0}}, 1: {0: {1: 1}}}
    assert type(results[0][1]) is dict


def test_cancellation_strikes_in_the_same_round_everywhere(placement):
    async def cancelled(node):
        with trio.CancelScope() as scope:
            scope.cancel()
            await node.sleep(50)
        return node.round, len(await node.exchange("awake"))

    assert vicinal.run("ring:4", cancelled, **placement).results == dict.fromkeys(range(4), (1, 2))


def test_an_end_may_flip_on_after_the_other_has_returned():
    async def flip(node):
        for _ in range(1 + node.id):
            node.flip(node.neighbors[0], 0.5)
            await node.exchange()

    assert vicinal.run("path:2", flip).coins[0, 1].flips == 2


def test_hosts_do_not_share_numpys_global_generator():
    async def draw(node):
        return np.random.rand()

    assert len(set(vicinal.run("path:3", draw, mode="process").results.values())) == 3
