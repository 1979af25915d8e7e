"""Readers on generated files: the right graph, or an `InputError`, and nothing else."""

import csv
import io
from pathlib import Path

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

from vicinal.errors import InputError
from vicinal.topologies.choices import Request
from vicinal.topologies.converting import WRITERS, convert
from vicinal.topologies.files import parse_graph
from vicinal.topologies.loading import load
from vicinal.topologies.readings import read_readings

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)

LETTERS = "abéж中"
names = st.tuples(
    st.text("=+-@#%'\"<&", max_size=1),
    st.sampled_from(LETTERS),
    st.text(LETTERS + "01 ,;|\t\n\"'#{}.", max_size=4).map(str.rstrip),
).map("".join)
labels = st.integers(-5, 2000) | names
edge_lists = st.lists(st.lists(labels, min_size=2, max_size=2, unique=True), min_size=1, max_size=6)


def pairs(edges):
    return set(map(frozenset, edges))


@quick
@given(edge_lists, st.sampled_from([".csv", ".tsv", ".txt", ".json", ".gml", ".graphml"]))
def test_what_is_written_reads_back(edges, listed, extension):
    content, lost = convert(load(nx.Graph(listed)), Path(f"g{extension}"))
    assert pairs(edges(parse_graph(content, Request(f"g{extension}")))) == pairs(listed)
    assert lost == []


@quick
@given(
    st.lists(st.tuples(*[st.integers(-(10**6), 10**6)] * 2), min_size=1, max_size=6),
    st.sampled_from(",;\t| "),
    st.sampled_from(".,"),
    st.sampled_from([[], [["id", "x", "y"]], [["Site plan, 2024"], [], ["ID", "X (m)", "Y (m)"]]]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_positions_in_any_dialect(hundredths, separator, mark, top, quoting):
    points = [(x / 100, y / 100) for x, y in hundredths]
    rows = [[v, *(f"{c:.2f}".replace(".", mark) for c in point)] for v, point in enumerate(points)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(
        top + rows
    )
    graph = parse_graph(file.getvalue().encode(), Request("p.csv", reach=0.001))
    assert {graph.labels[v]: at["pos"] for v, at in graph.attrs.items()} == dict(enumerate(points))


SAMPLE = load("disk:n=3,radius=90,side=50", radio="log-distance")
SAMPLES = [(f"g{kind}", write(SAMPLE)) for kind, write in WRITERS.items()]
SAMPLES.append(("p.csv", "id;x;y\n1;0,5;2\n2;3;4\n"))
SAMPLES += [
    ("g.net", '*Vertices 3\n1 "a" 0 1\n*Edges\n1 2 5\n*Matrix\n0 1 0\n'),
    ("g.graph", "3 2 1\n2 4\n1 4 3 1\n2 1\n"),
    ("g.tgf", "1 a\n2 b\n#\n1 2\n"),
    ("g.adjlist", "1: 2 3\n2: 3\n"),
    ("g.qubo", "p qubo 0 2 1 1\n0 0 1.5\n0 1 -2\n"),
    ("g.movements", "0.0 1 2 5.0 3 4\n0.0 5 6\n"),
    ("gains", "gain 0 1 -60.0\nnoise 0 -105.0 4.0\n"),
    ("moves", "$node_(0) set X_ 1.0\n$node_(0) set Y_ 2.0\n"),
    ("matrix", ",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n"),
    ("counted", "5 3\n1 2 1\n2 3 -1\n3 4 1\n"),
    ("contacts", "20 11 12\n40 11 12\n60 12 13\n"),
    ("tuples", "(0, 0) New York {'w': 1}\n(0, 0) a {}\n"),
    ("rates", "t,tx,rx,loss\n0,1,2,0.5\n1,2,1,0.25\n"),
    ("degrees", "1 48.5 N 11.5 E\n2 48.6 N 11.5 E\n"),
    ("lists.json", '{"a": ["b"], "b": {"a": 1}}'),
    ("records.json", '[{"id": 1, "x": 48.5, "y": 11}, {"id": 2, "pos": [48.6, 11]}]'),
]
damage = st.tuples(
    st.floats(0, 1), st.integers(0, 12), st.text('019-.,;e \t\n"[]{}<>#%x', max_size=4)
)


def damaged(text, edits):
    for where, cut, pasted in edits:
        at = int(where * len(text))
        text = text[:at] + pasted + text[at + cut :]
    return text


@settings(quick, max_examples=800)
@given(st.sampled_from(SAMPLES), st.lists(damage, min_size=1, max_size=3), st.booleans())
def test_damaged_files_give_a_graph_or_name_the_file(sample, edits, expect_positions):
    name, text = sample[0], damaged(sample[1], edits)
    try:
        graph = parse_graph(text.encode(), Request(name, reach=10 if expect_positions else None))
    except InputError as error:
        assert name in str(error)
    else:
        assert len(set(graph.labels)) == graph.n > 0
        assert (graph.indices[graph.opposite] == graph.owners).all()


LOGS = [
    "id,node,round,value\n0,1,0,20.5\n1,0,0,21\n",
    "date time mote heat\n2024-01-13 0:00:01 0 20.5\n13/01/2024 1:00 1 21\n",
    "time,0,1\n0.5,20.5,21\n1,22,23\n",
    "0 0 20.5\n1 0 21\n",
]


@settings(quick, max_examples=300)
@given(st.sampled_from(LOGS), st.lists(damage, min_size=1, max_size=3))
def test_damaged_readings_give_rounds_or_name_the_file(tmp_path_factory, text, edits):
    (path := tmp_path_factory.getbasetemp() / "log.csv").write_text(damaged(text, edits))
    try:
        readings = read_readings(path, vertices={0, 1})
    except InputError as error:
        assert "log.csv" in str(error)
    else:
        assert all(type(r) is int and r >= 0 for series in readings.values() for r in series)
