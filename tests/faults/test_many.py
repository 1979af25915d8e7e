"""A fault costs what it touches."""

import tracemalloc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support import flood_sum

import vicinal
from vicinal.nodes.faults.tally import Tally
from vicinal.orchestrator.rounds.fleet import Fleet

LOCAL = [
    "drop:p=0.5,nodes=%d",
    "delay:p=0.5,to=%d",
    "duplicate:p=0.5,from=%d",
    "sleep:p=0.5,nodes=%d",
    "partition:nodes=%d",
    "crash:nodes=%d,at=1",
]


def test_local_faults_take_no_memory_or_disk_for_other_links(tmp_path):
    def run(faults, **options):
        options |= {"params": {"rounds": 2}, "workers": 0, "links": "trunk", "seed": 1}
        vicinal.run("torus:40x40", flood_sum, faults=faults, **options)

    def peak(faults):
        tracemalloc.start()
        try:
            run(faults)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    many = [LOCAL[k % len(LOCAL)] % (5 * k) for k in range(300)]
    slots = 4 * 40 * 40  # a fault with one byte for each would fail
    run(many, out=tmp_path / "many")
    assert peak(many) - peak(many[:6]) < len(many) * slots
    assert (tmp_path / "many/outcome.msgpack").stat().st_size < len(many) * slots / 10
    counters = vicinal.load_run(tmp_path / "many").counters
    assert sum(row["dropped"] for row in counters.vertices.values()) == counters.total["dropped"]


def test_the_crashes_of_a_round_take_one_command(monkeypatch):
    asked, ask = [], Fleet.ask
    monkeypatch.setattr(Fleet, "ask", lambda *given, **more: asked.append(ask(*given, **more)))

    def commands(faults):
        asked.clear()
        run = vicinal.run("ring:30", flood_sum, params={"rounds": 3}, faults=faults, workers=0)
        return len(asked), run.results

    each = [f"crash:nodes={v},at=1" for v in range(20)]
    assert commands(each) == commands(vicinal.faults.Crash(range(20), at=1))


@settings(deadline=None, max_examples=50)
@given(st.lists(st.dictionaries(st.integers(0, 999), st.integers(0, 3), max_size=9), max_size=80))
def test_a_tally_adds_up_as_an_array_does(additions):
    tally, copy, expected = Tally(1000), Tally(1000), np.zeros(1000, int)
    for counts in additions:
        slots = np.array(list(counts), int)
        tally.add(slots, np.array(list(counts.values()), int))
        expected[slots] += np.array(list(counts.values()), int)
    copy.add(*tally.packed())
    assert tally.dense().tolist() == expected.tolist()
    assert tally.total() == expected.sum() and copy == tally
