import gzip
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from vicinal.errors import InputError
from vicinal.topologies.loading import load

BANNER = "%%MatrixMarket matrix coordinate pattern symmetric\n"
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="r" for="node" attr.name="role" attr.type="string"><default>leaf</default></key>
<graph edgedefault="undirected">
<node id="1"><data key="r">sink</data></node><node id="b"/>{}</graph></graphml>"""


@pytest.mark.parametrize("multigraph", ["", "multigraph 0", "multigraph 1"])
def test_gml_repeated_edge_is_merged(read, multigraph):
    edge = "edge [ source 0 target 1 ]"
    graph = read(f"graph [ {multigraph} node [ id 0 ] node [ id 1 ] {edge} {edge} ]", "g.gml")
    assert (graph.labels, graph.edge_count) == ([0, 1], 1)
    assert "merged 1 repeated edge" in graph.notes


def test_gml_vertices_are_the_ids(read):
    content = """Creator "graph [ maker"
    graph [ node [ id 4 label "Zürich" ] node [ id 7 label "Zürich" graphics [ x 1 y 2.5 ] ] ]"""
    graph = read(content, "g.gml")
    assert graph.labels == [4, 7]
    assert graph.attrs[0] == {"label": "Zürich"}
    assert graph.attrs[1]["pos"] == (1, 2.5)


def test_graphml_applies_defaults_and_counts_merges(read, edges):
    graph = read(GRAPHML.format('<edge id="e" source="1" target="b"/>' * 2), "g.graphml")
    assert edges(graph) == [(1, "b")]
    assert graph.attrs == {0: {"role": "sink"}, 1: {"role": "leaf"}}
    assert "merged 1 repeated edge" in graph.notes


@pytest.mark.parametrize("key", ["links", "edges"])
def test_node_link_under_either_key(read, edges, key):
    data = {
        "nodes": [{"id": "1", "pos": [0, 2]}, {"id": [0, "a"]}],
        key: [{"source": 1, "target": [0, "a"], "weight": 3}],
    }
    graph = read(json.dumps(data), "g.json")
    assert edges(graph) == [(1, (0, "a"))]
    assert graph.attrs == {0: {"pos": (0, 2), "x": 0, "y": 2}}
    assert graph.edge_attrs == {(0, 1): {"weight": 3}}


def test_node_link_by_index(read, edges):
    content = '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0}]}'
    assert edges(read(content, "g.json")) == [(0, 1)]


def test_dimacs_keeps_isolated_vertices_and_colour_lists(read, edges):
    graph = read("c x\np edge 3 9\ne 1 2\nf 3 1 2\n", "g.col")
    assert (graph.labels, edges(graph)) == ([1, 2, 3], [(1, 2)])
    assert graph.attrs == {2: {"colors": [0, 1]}}


def test_matrix_market_size_line_is_not_an_edge(read, edges):
    graph = read(BANNER + "% remark\n4 4 2\n2 1\n3 2\n", "g.mtx")
    assert (graph.n, edges(graph)) == (4, [(1, 2), (2, 3)])


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_what_scipy_writes(tmp_path, form, symmetry):
    matrix = np.array([[0, 2.5, 0], [2.5, 0, 4], [0, 4, 0]])
    scipy.io.mmwrite(tmp_path / "g.mtx", form(matrix), symmetry=symmetry)
    assert load(tmp_path / "g.mtx").edge_attrs == {(0, 1): {"weight": 2.5}, (1, 2): {"weight": 4}}


@pytest.mark.parametrize(
    "content",
    [
        "c x\n\np edge 2 1\ne 1 2\n",
        BANNER[1:] + "2 2 1\n2 1\n",
        "graph\n[ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]",
        '{"nodes": [1, 2], "links": [[1, 2]]}',
        '<graphml><graph><node id="1"/><node id="2"/><edge source="1" target="2"/></graph>'
        "</graphml>",
    ],
)
def test_content_decides_the_format(read, edges, content):
    saved = ("\ufeff" + content.replace("\n", "\r\n")).encode()
    assert edges(read(gzip.compress(saved), "download.txt.gz")) == [(1, 2)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.gml", "graph [\nnode [ id 0 ]\nnode [ id = 1 ] ]", "line 3: not valid GML"),
        ("g.gml", "graph [ node [ id 0 ] edge [ source 0 target 1 ] ]", "undefined target 1"),
        ("g.gml", "graph [ ]", "no vertices"),
        ("g.graphml", GRAPHML.format('<edge source="1" target="c"/>'), "'c', which is not a decl"),
        ("g.graphml", GRAPHML.format('<node id="b"/>'), "'b' is listed twice"),
        ("g.graphml", GRAPHML[:-20], "not valid XML.*line 4"),
        ("g.json", '{"nodes": [1], "links": [[1, 2]]}', r"links\[0\]: .* not a declared vertex"),
        ("g.json", '{"nodes": [{"id": 1.5}], "edges": []}', r"nodes\[0\]: a vertex label"),
        ("g.json", '{"nodes": [1],\n"links": [,]}', "line 2: not valid JSON"),
        ("g.json", "[1, 2]", "not node-link JSON"),
        pytest.param("g.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("g.col", "e 1 2\n", "line 1: expected 'p edge"),
        ("g.col", "p edge 2 1\ne 0 1\n", "line 2: vertex 0 is outside 1 to 2"),
        ("g.col", "p edge 2 1\nf 1 0\n", "line 2: DIMACS counts colours from 1"),
        ("g.col", "p edge 99999999999999 0\n", "line 1: .* of memory"),
        ("g.mtx", BANNER + "2 3 1\n1 2\n", "line 2: an adjacency matrix is square"),
        ("g.mtx", BANNER + "3 3 2\n1 2\n", "says 2 entries, but the file has 1"),
    ],
)
def test_bad_files_name_the_place_and_cause(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(content, name)
