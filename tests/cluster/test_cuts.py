"""Which machines leave a run when some cannot reach others."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vicinal.orchestrator.deploy.cluster.layout import casualties

ALL_PAIRS = [frozenset(pair) for pair in combinations("abcde", 2)]


def pairs(text):
    return {frozenset(pair) for pair in text.split()}


@pytest.mark.parametrize(
    ("cuts", "sharing", "sizes", "expected"),
    [
        ("ab ac", "ab ac bc", {"a": 9, "b": 1, "c": 1}, {"a": ["b", "c"]}),
        ("ab", "ab bc", {"a": 9, "b": 1, "c": 1}, {"a": ["b"]}),
        ("ab", "ab", {"a": 1, "b": 9}, {"a": ["b"]}),
        ("ab ac", "ab ac bc", {"b": 1, "c": 1}, {}),
    ],
    ids=["most cuts", "left with nobody", "fewest vertices", "lost already"],
)
def test_the_healthy_side_stays(cuts, sharing, sizes, expected):
    assert casualties(pairs(cuts), pairs(sharing), sizes) == expected


@given(st.sets(st.sampled_from(ALL_PAIRS)))
def test_no_cut_remains_and_some_machine_does(cuts):
    chosen = casualties(cuts, ALL_PAIRS, dict.fromkeys("abcde", 1))
    assert all(pair & chosen.keys() for pair in cuts)
    assert chosen.keys() <= set().union(*cuts) and len(chosen) < 5
