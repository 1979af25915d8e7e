"""A trace agrees with what programs saw and counters counted, wherever the vertices ran."""

import csv
import json
import os
from collections import Counter

import networkx as nx
import pytest
from support import cli

import vicinal

FAULTS = [
    "drop:p=0.15",
    "delay:p=0.3,by=2",
    "duplicate:p=0.2",
    "sleep:p=0.1",
    "crash:nodes=2,at=2,restart=5",
    vicinal.faults.Tamper(lambda u, v, round, message: [message], sender=0),
]


async def witness(node):
    while node.round < 6 + node.id % 3:
        inbox = await node.exchange((node.id, node.round))
        node.emit(heard=inbox.deliveries)


def traced(**options):
    return vicinal.run("grid:2x3", witness, faults=FAULTS, seed=5, **{"trace": True} | options)


@pytest.fixture(scope="module")
def run():
    return traced(workers=0)


def test_deliveries_are_the_inboxes(run):
    seen = [(r - 1, v, *each) for r, v, values in run.events for each in values["heard"]]
    delivered = run.trace.messages(fate="delivered")
    told = [(m.round, m.receiver, m.sender, m.sent_round, m.value) for m in delivered]
    assert sorted(told, key=repr) == sorted(seen, key=repr)
    assert any(m.sent_round < m.round for m in delivered)


def test_fates_are_the_counters(run):
    assert Counter(m.cause for m in run.trace.scan(fate="dropped")) == run.stats["dropped_by"]
    fates = Counter(m.fate for m in run.trace)
    assert len(fates) == 5
    assert all(fates[fate] == run.stats[fate] for fate in ("delivered", "duplicated"))


def test_records_are_the_same_in_every_placement(run, placement):
    def records(trace):
        return [(round, read()) for round, read in trace.walk()]

    assert records(traced(**placement).trace) == records(run.trace)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("filters", "test"),
    [
        ({"vertex": 0}, lambda m: 0 in (m.sender, m.receiver)),
        ({"link": (4, 1)}, lambda m: {m.sender, m.receiver} == {1, 4}),
        ({"sender": 1, "receiver": 0}, lambda m: (m.sender, m.receiver) == (1, 0)),
        ({"round": 0}, lambda m: m.round == 0),
        ({"round": range(2, 4)}, lambda m: m.round in (2, 3)),
        ({"round": "5..", "fate": "dropped"}, lambda m: m.round >= 5 and m.fate == "dropped"),
    ],
)
def test_queries(run, filters, test):
    assert run.trace.messages(**filters) == list(filter(test, run.trace)) != []


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"vertex": 9}, "no vertex 9"),
        ({"link": (0, 5)}, r"no edge \(0, 5\)"),
        ({"link": 3}, "a pair"),
        ({"round": -1}, "round must be"),
        ({"fate": "droped"}, "did you mean 'dropped'"),
    ],
)
def test_bad_queries(run, filters, message):
    with pytest.raises(vicinal.InputError, match=message):
        run.trace.scan(**filters)


def test_an_untraced_folder_has_the_losses_and_admits_to_no_more(run):
    traced(trace=False, out="a", workers=0)
    trace = vicinal.read_trace("a")
    lost = [message._replace(value=None) for message in run.trace.scan(fate="dropped")]
    assert trace.messages(fate="dropped") == lost
    assert trace.events == run.events
    with pytest.raises(vicinal.InputError, match="was not traced"):
        trace.messages(vertex=0)


def test_read_trace_takes_a_trace_and_names_what_it_cannot_take(run):
    assert vicinal.read_trace(run.trace) is run.trace
    with pytest.raises(vicinal.InputError, match="expected a run or its folder, got NoneType"):
        vicinal.read_trace(None)


def test_a_broadcast_is_rendered_once(run):
    rendered = []
    found = run.trace.messages(sender=4, render=lambda value: rendered.append(value) or repr(value))
    plain = run.trace.messages(sender=4)
    assert found == [message._replace(value=repr(message.value)) for message in plain]
    assert len(rendered) == len(set(rendered)) < len(found)


def test_the_command():
    async def greet(node):
        for _ in range(2):
            await node.exchange(f"@{node.round}")

    vicinal.run(nx.path_graph(["=1+1", (0, 1), "7"]), greet, workers=0, trace=True, out="a")
    table = cli("trace", "a", "--link", "7", "(0, 1)", "--round", "1").stdout.splitlines()
    assert [line.split() for line in table[1:]] == [
        ["1", "(0,", "1)", "'7'", "delivered", "'@1'"],
        ["1", "'7'", "(0,", "1)", "delivered", "'@1'"],
    ]
    [row] = csv.DictReader(cli("trace", "a", "--csv", "--limit", 1).stdout.splitlines())
    assert (row["sender"], row["value"]) == ("'=1+1", "'@0")
    found = json.loads(cli("trace", "a", "--json", "--from", "=1+1").stdout)
    assert [m["value"] for m in found["messages"]] == ["@0", "@1"]
    assert list(found["messages"][1].values()) == [1, "=1+1", [0, 1], "delivered", "", 1, "@1"]
    refused = cli("trace", "nowhere")
    assert refused.returncode == 2 and refused.stderr.startswith("error: nowhere is not a run")
