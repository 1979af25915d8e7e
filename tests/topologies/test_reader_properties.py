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
damage = st.tuples(
    st.floats(0, 1), st.integers(0, 12), st.text('019-.,;e \t\n"[]{}<>#%x', max_size=4)
)


@settings(quick, max_examples=300)
@given(st.sampled_from(SAMPLES), st.lists(damage, min_size=1, max_size=3), st.booleans())
def test_damaged_files_give_a_graph_or_name_the_file(sample, edits, expect_positions):
    name, text = sample
    for where, cut, pasted in edits:
        at = int(where * len(text))
        text = text[:at] + pasted + text[at + cut :]
    try:
        graph = parse_graph(text.encode(), Request(name, reach=10 if expect_positions else None))
    except InputError as error:
        assert name in str(error)
    else:
        assert len(set(graph.labels)) == graph.n > 0
        assert (graph.indices[graph.opposite] == graph.owners).all()
