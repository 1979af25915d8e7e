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


@pytest.mark.parametrize(
    ("written", "value"), [("1e-05", 1e-5), ("-2E+3", -2000), ("-Inf", -np.inf), ("NaN", np.nan)]
)
def test_gml_reals_as_igraph_writes_them(read, written, value):
    edge = f'edge [ source 0 target 1 weight {written} note "a 1e5" ]'
    attrs = read(f"graph [ node [ id 0 ] node [ id 1 ] {edge} ]").edge_attrs[0, 1]
    np.testing.assert_equal(attrs, {"weight": value, "note": "a 1e5"})


def test_graphml_defaults_for_all_nested_graphs_and_encoding(read, edges):
    content = """<?xml version="1.0" encoding="ISO-8859-1"?><graphml>
    <key id="k" for="all" attr.name="w" attr.type="double"><default>2</default></key>
    <graph><node id="Zürich"><graph><node id="a"/><node id="b"/><edge source="a" target="b"/>
    </graph></node><edge source="Zürich" target="a"><data key="k">3</data></edge></graph>
    </graphml>"""
    graph = read(content.encode("latin-1"))
    assert edges(graph) == [("Zürich", "a"), ("a", "b")]
    assert graph.edge_attrs == {(0, 1): {"w": 3}, (1, 2): {"w": 2}}
    with pytest.raises(InputError, match="not UTF-8"):
        read(content.replace(' encoding="ISO-8859-1"', "").encode("latin-1"))


GEXF = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">
<graph mode="dynamic"><nodes><node id="1" start="2"><viz:position x="3" y="4"/></node>
<node id="2"/><node id="3"/></nodes>
<edges><edge source="1" target="2" type="directed" weight="5"/></edges></graph></gexf>"""


@pytest.mark.parametrize(
    ("name", "content", "first", "edge"),
    [
        ("g", GEXF, {"pos": (3, 4, 0)}, {"weight": 5}),
        ("g", "*Vertices 3\n*Arcs\n*Edges\n1 2 5\n", {}, {"weight": 5}),
        ("g", '*vertices 3\n1 "a" 3 4\n2 "a" 0 0\n*arcslist\n1 2\n', {"label": "a", "x": 3}, {}),
        ("g.net", "*Vertices 3\n*Matrix\n0 5 0\n5 0 0\n0 0 0\n", {}, {"weight": 5}),
        ("g.graph", "% remark\n3 1 011\n7 2 5\n1 1 5\n1\n", {"weight": 7}, {"weight": 5}),
        ("g.tgf", "1 The first\n2\n3\n#\n1 2 to\n", {"label": "The first"}, {"label": "to"}),
        ("g.adjlist", "1 2\n2 1\n3\n", {}, {}),
        ("g", '{"1": ["2"], "2": [1], "3": []}', {}, {}),
        ("g", '{"type": "t", "topology": {"1": {"2": 5}, "2": {}, "3": {}}}', {}, {"weight": 5}),
        ("g", "p edge 3 1\nd 2 L2\nv 3 4\nx SEED 1\ne 1 2\n", {"pos": (3, 4)}, {}),
        (
            "g",
            "gain 1 2 -60\ngain\t2\t1\t-61\nnoise 1 -105 4\nnoise 3 -105 4\n",
            {"noise": -105},
            {"gain": {1: -60, 2: -61}},
        ),
        ("g", "c x\np qubo 0 9 2 1\n1 1 4\n3 3 1\n1 2 5\n", {"linear": 4}, {"quadratic": 5}),
        ("g", "# vartype=SPIN\n3 3 1\n1 2 2\n2 1 3\n", {"linear": 0}, {"quadratic": 5}),
    ],
)
def test_an_edge_and_a_lone_vertex_in_each_format(read, edges, name, content, first, edge):
    graph = read(content, name)
    assert (graph.labels, edges(graph)) == ([1, 2, 3], [(1, 2)])
    assert first.items() <= graph.attrs.get(0, {}).items()
    assert graph.edge_attrs.get((0, 1), {}) == edge


@pytest.mark.parametrize(
    ("nodes", "link"),
    [
        ([{"name": "a"}, {"name": "b"}], {"source": "a", "target": "b"}),
        ([{"id": "a"}, {"id": "b"}], {"source": 0, "target": 1}),
        ([{"id": "a"}, {"id": "b"}], {"source": {"id": "a"}, "target": {"id": "b"}}),
        ([{"id": "a"}, {"id": "b"}], {"from": "a", "to": "b"}),
    ],
)
def test_d3_links(read, edges, nodes, link):
    assert edges(read(json.dumps({"nodes": nodes, "links": [link]}))) == [("a", "b")]


def test_d3_places_among_numbered_nodes_are_asked_about(read, edges):
    content = '{"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 0, "target": 1}]}'
    with pytest.raises(InputError, match="--format d3-index"):
        read(content)
    assert edges(read(content, format="d3-index")) == [(1, 2)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g", "digraph G {\n a -> b;\n}\n", "Graphviz's DOT"),
        ("g", "p cnf 2 1\n1 2 0\n", "a model"),
        ("g", "NAME: x\nNODE_COORD_SECTION\n1 0 0\n", "TSPLIB"),
        ("g", '{"elements": {"nodes": []}}', "Cytoscape"),
        ("g", "<?xml version='1.0'?><osm/>", "<osm>"),
        ("g.graph", "3 2\n2\n3\n2\n", "vertex 1 lists 2, which does not list it"),
        ("g.graph", "1 2\n2 3\n", "(?s)line 2.*--format edges"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3: vertex 3 is outside"),
        ("g.qubo", "p qubo 0 2 1 1\n0 0 1\n", "says 2 terms"),
        ("g.coo", "0 1 2\n", "(?s)vartype.*--format coo-spin"),
        ("g.geojson", '{"type": "FeatureCollection", "features": [{}]}', "feature 1"),
    ],
)
def test_other_files_are_named_for_what_they_are(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)
