"""Dataclasses, named tuples and enums in whole runs, and in what runs leave behind."""

import csv
import json
import subprocess
import sys
from collections import namedtuple
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import pytest
import typed_values
from support import cli
from typed_values import Colour, Doubling, every_style, trade

import vicinal
from vicinal.faults import Tamper
from vicinal.transport.codec import encode


def assert_every_style(got, expected):
    assert got == expected and list(map(type, got)) == list(map(type, expected))


def test_every_style_arrives_in_the_same_bytes(placement):
    run = vicinal.run("path:3", trade, **placement)
    assert_every_style(run.results[1], every_style())
    assert run.latest[2]["pair"].right is Colour.RED
    assert run.stats["bytes"] == 4 * len(encode(every_style()))
    doubled = next(value for value in run.results[0] if type(value) is Doubling)
    assert (doubled.number, doubled.undeclared) == (3, [3])


def protocol():
    """Each call makes classes of the same names and fields."""

    class Role(Enum):
        OLD = 1
        NEW = 2

    class Order(NamedTuple):
        role: Role

    @dataclass(frozen=True, slots=True)
    class Vote:
        term: int
        role: Role = Role.OLD

    async def program(node):
        if node.restarts:
            assert isinstance(node.store["vote"], Vote)
            return node.store["vote"]
        node.store["vote"] = Vote(node.id)
        node.emit(vote=Vote(node.id))
        inbox = await node.exchange(Vote(node.id))
        assert all(type(order) is Order for order in node.inputs)
        told = node.inputs
        await node.exchange()
        return inbox, told

    return Role, Order, Vote, program


def test_a_functions_classes_are_told_forged_checked_and_stored(placement):
    Role, Order, Vote, program = protocol()
    *_, unused = protocol()
    seen = []
    faults = [Tamper(lambda u, v, round, vote: Vote(vote.term + 10, Role.NEW), rounds=0)]
    invariants = [lambda latest: seen.append(latest[0]["vote"])]
    with vicinal.Network(
        "path:2", program, faults=faults, invariants=invariants, **placement
    ) as net:
        vicinal.run("path:2", unused, workers=0)
        net.tell(0, Order(Role.NEW))
        net.step()
        net.crash(1)
        assert net.stores == {1: {"vote": Vote(1)}}
        net.restart(1)
        run = net.finish()
    assert run.results == {0: ({1: Vote(11, Role.NEW)}, [Order(Role.NEW)]), 1: Vote(1)}
    assert set(seen) == {Vote(0)}


@pytest.mark.parametrize("workers", [0, 1])
def test_two_classes_that_look_alike_are_refused(workers):
    votes = [protocol()[2], protocol()[2]]

    async def program(node):
        await node.exchange(votes[0](1))

    with pytest.raises(vicinal.NodeFailed, match=r"two classes .*Vote with the same fields"):
        vicinal.run("path:2", program, workers=workers)


def test_a_class_that_is_only_told_reaches_every_vertex(placement):
    class Span(NamedTuple):
        first: int
        last: int

        def length(self):
            return self.last - self.first

    async def program(node):
        await node.exchange()
        inbox = await node.exchange(node.inputs)
        return [span.length() for spans in inbox.values() for span in spans]

    with vicinal.Network("path:2", program, **placement) as net:
        net.tell(0, Span(2, 5))
        assert net.finish().results == {0: [], 1: [3]}


def test_a_tamper_function_may_use_a_modules_class(placement):
    async def program(node):
        await node.exchange(Doubling(0))
        return (await node.exchange(Doubling(0)))[1 - node.id].square

    forgery = Tamper(lambda u, v, round, message: Doubling(message.double))
    assert vicinal.run("path:2", program, faults=[forgery], **placement).results == {0: 9, 1: 9}


def test_members_of_a_shipped_enum_keep_their_attributes():
    class Planet(Enum):
        EARTH = 6, 1

        def __init__(self, mass, moons):
            self.moons = moons

    async def program(node):
        return (await node.exchange(Planet.EARTH))[1 - node.id].moons

    assert vicinal.run("path:2", program, workers=1).results == {0: 1, 1: 1}


def test_a_class_that_only_the_graph_holds_comes_back():
    async def program(node):
        return await node.exchange(node.attrs["vote"])

    for _, _, Vote, _ in [protocol(), protocol()]:
        graph = nx.path_graph(2)
        nx.set_node_attributes(graph, Vote(4), "vote")
        assert vicinal.run(graph, program, workers=1).results[0] == {1: Vote(4)}


PINGS = """
from dataclasses import dataclass
from enum import IntEnum

class Kind(IntEnum):
    ASK = 1

@dataclass(frozen=True)
class Ping:
    seq: int
    kind: Kind = Kind.ASK

async def pings(node, first=Ping(0)):
    assert isinstance(first, Ping)
    inbox = await node.exchange(Ping(first.seq + node.id))
    assert all(isinstance(ping, Ping) for ping in [*inbox.values(), *node.inputs])
    node.emit(heard={ping: ping.kind for ping in inbox.values()})
    return inbox

if __name__ == "__main__":
    import vicinal
    with vicinal.Network("path:2", pings, params={"first": Ping(5)}, trace=True, out="a") as net:
        net.tell(0, Ping(9))
        assert net.finish().results[0] == {1: Ping(6)}
    assert vicinal.load_run("a").results[0] == {1: Ping(6)}
    assert vicinal.replay("a", workers=0)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pings")
    (folder / "pings.py").write_text(PINGS)
    subprocess.run([sys.executable, "pings.py"], cwd=folder, check=True)
    return folder


def test_a_stored_run_opens_with_stand_ins_and_replays(project):
    ping = vicinal.load_run(project / "a").results[0][1]
    assert type(ping) is vicinal.StandIn and repr(ping) == "Ping(seq=6, kind=<Kind.ASK: 1>)"
    assert not [name for name in sys.modules if name.endswith("pings")]
    shown = json.loads((project / "a" / "run.json").read_text())["results"]["0"]["1"]
    assert shown == {"__type__": "Ping", "seq": 6, "kind": "Kind.ASK"}

    assert vicinal.replay(project / "a", workers=1).identical
    assert vicinal.replay(project / "a", node=0).identical
    (project / "copy_of.py").write_text(PINGS)
    assert vicinal.replay(project / "a", f"{project}/copy_of.py:pings", workers=1).identical

    (project / "edited.py").write_text(PINGS.replace("seq", "number"))
    with pytest.raises(vicinal.InputError, match=r"params= holds a Ping\(seq, kind\)"):
        vicinal.replay(project / "a", f"{project}/edited.py:pings", workers=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command, expected",
    [
        ("trace a", "Ping(seq=5, kind=<Kind.ASK: 1>)"),
        ("trace a --json", '{"__type__": "Ping", "seq": 5, "kind": "Kind.ASK"}'),
        ("trace a --csv", '""kind"": ""Kind.ASK""'),
        ("report a", "report.html"),
        ("replay a --mode process", "identical"),
        ("replay a --node 1", "identical"),
        ("run path:2 pings.py:pings --json", '"__type__": "Ping"'),
        ("run path:2 pings:pings", "Ping(seq=1"),
    ],
)
def test_commands_show_them(project, command, expected):
    done = cli(*command.split(), cwd=project)
    assert done.returncode == 0 and expected in done.stdout, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("how", ["script", "notebook"])
def test_every_style_may_be_defined_in_main(how, tmp_path):
    source = Path(typed_values.__file__).read_text()
    source += """
import vicinal
from vicinal.transport.codec import encode
for options in [{"workers": 0}, {"workers": 2}, {"mode": "process"}]:
    run = vicinal.run("path:3", trade, trace=True, **options)
    assert run.results[1] == every_style() == run.trace.messages()[0].value
    assert list(map(type, run.results[1])) == list(map(type, every_style()))
    assert run.stats["bytes"] == 4 * len(encode(every_style()))
"""
    (tmp_path / "script.py").write_text(source)
    cell_run_twice = ["-c", f"exec({source!r}); exec({source!r})"]
    arguments = ["script.py"] if how == "script" else cell_run_twice
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_a_sweep_measures_them(tmp_path):
    metric = "\ndef heard(run):\n    return run.results[0][1].seq + run.results[0][1].kind\n"
    (tmp_path / "pings.py").write_text(PINGS + metric)
    (tmp_path / "sweep.toml").write_text(
        'topology = "path:2"\nprogram = "pings.py:pings"\nmetrics = "pings.py:heard"\nseeds = 2\n'
    )
    done = cli("sweep", "sweep.toml", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    with open(tmp_path / "out" / "results.csv") as file:
        assert [row["heard"] for row in csv.DictReader(file)] == ["2", "2"]


def test_a_class_defined_at_each_vertex_is_refused():
    async def program(node):
        await node.exchange(namedtuple("Own", "x")(1))

    with pytest.raises(vicinal.NodeFailed, match="outside the program"):
        vicinal.run("path:2", program, workers=0)
