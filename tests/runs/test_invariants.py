"""Invariants only watch a run, and say when there was something that they could not see."""

import warnings

import numpy as np
import pytest

import vicinal
from vicinal.transport.codec import encode


async def logs(node):
    node.emit(log=[2, 1], nested={"array": np.zeros(2)})
    for _ in range(2):
        await node.exchange()


def test_what_an_invariant_changes_reaches_nothing(tmp_path):
    def vandal(latest):
        for values in latest.values():
            values["log"].sort()
            values["nested"]["array"] += 1
            values["extra"] = 1

    seen = []
    invariants = [lambda latest: seen.append(encode(dict(latest))), vandal] * 2
    run = vicinal.run("path:2", logs, invariants=invariants, workers=0, out=tmp_path / "a")
    clean = vicinal.run("path:2", logs, workers=0)
    assert seen == [encode(clean.latest)] * 6
    for watched in run, vicinal.load_run(run):
        assert repr((watched.events, watched.latest)) == repr((clean.events, clean.latest))


async def steps_down(node):
    for _ in range(2):
        node.emit(role="leader", term=1)
        node.emit(role="follower", term=1)
        await node.exchange()


def test_a_replaced_value_that_an_invariant_reads_gives_one_warning():
    def one_leader(latest):
        return sum(values.get("role") == "leader" for values in latest.values()) <= 1

    with pytest.warns(UserWarning, match="one_leader reads 'role'.*vertex 0.*round 0") as caught:
        vicinal.run("path:2", steps_down, invariants=one_leader, workers=0)
    assert len(caught) == 1


def test_a_replaced_value_that_none_reads_gives_no_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        vicinal.run("path:2", steps_down, invariants=lambda v: v[0]["term"] == 1, workers=0)
    assert not caught
