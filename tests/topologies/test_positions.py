import networkx as nx
import numpy as np
import pytest

from vicinal.errors import InputError
from vicinal.topologies import positions
from vicinal.topologies.loading import load


@pytest.mark.parametrize(
    "content",
    [
        "1 0.5 0\n2 3.5 -4\n3 9 0\n",
        "1 0,5 0\n2 3,5 -4\n3 9 0\n",
        "moteid x_location y_location\n1 0.5 0\n2 3.5 -4\n3 9 0\n",
        "Floor plan\n\nKnoten;Y (m);X (m)\r\n1;0;0,5\r\n2;−4;3,5\r\n3;0;9\r\n",
        "pos_x\tpos_y\tNode ID\n0.5\t0\t1\n3.5\t-4\t2\n9\t0\t3\n",
    ],
)
def test_forms_of_one_deployment(read, edges, content):
    graph = read(content, radius=5)
    assert (graph.labels, edges(graph)) == ([1, 2, 3], [(1, 2)])
    assert graph.attrs[1] == {"x": 3.5, "y": -4, "pos": (3.5, -4)}


@pytest.mark.parametrize("content", ["X Y\r\n0.5,0\r\n1,0\r\n", "0.5 0\n1 0\n", "0.5 0 0\n1 0 0\n"])
def test_rows_without_an_id_are_numbered(read, edges, content):
    assert edges(read(content, radius=0.5)) == [(0, 1)]


@pytest.mark.parametrize(
    "content", ["id,x,y,z\n0,0,0,0\n1,0,0,1\n2,0,0,3\n", "# x y z\n0 0 0\n0 0 1\n0 0 3\n"]
)
def test_height_counts(read, edges, content):
    assert edges(read(content, radius=1.5)) == [(0, 1)]


def test_three_numbers_are_positions_only_with_a_radius(read, edges):
    content = "1 2 3\n2 3 4\n"
    assert edges(read(content)) == [(1, 2), (2, 3)]
    assert "weighted edges" in read(content).notes[0]
    assert edges(read(content, radius=2)) == [(1, 2)]
    assert "read as positions" in read(content, radius=2).notes[0]


def test_other_columns_are_attributes(read):
    graph = read("id,x,y,room,floor\na,0,0,Café,2\nb,1,0,007,n/a\n", radius=1)
    assert [(at["room"], at.get("floor")) for at in graph.attrs.values()] == [
        ("Café", 2),
        ("007", None),
    ]


def test_a_pair_at_exactly_the_radius_is_joined(read):
    assert read("0.1 0\n0.4 0\n", radius=0.3).edge_count == 1


def test_degrees_are_measured_in_metres(read):
    content = "name,lat,lon\na,60,10\nb,60,10.002\n"  # 111 m apart at this latitude
    assert [read(content, radius=metres).edge_count for metres in (110, 112)] == [0, 1]


def test_a_radius_joins_the_pos_of_a_networkx_graph(edges):
    graph = nx.Graph()
    graph.add_nodes_from((v, {"pos": np.array([x, 0], "f4")}) for v, x in enumerate([0, 1, 3]))
    assert edges(load(graph, radius=1)) == [(0, 1)]


def test_too_many_pairs_are_refused_before_they_are_listed():
    with pytest.raises(InputError, match="pairs within 1 needs about"):
        positions.pairs_within(np.zeros((1000, 2)), 1, bytes_per_pair=10**9)


@pytest.mark.parametrize(
    ("content", "radius", "cause"),
    [
        ("id,x,y\n1,0,0\n", None, "holds positions: give --radius"),
        ("id,x,y\n", 1, "no rows of data"),
        ("id,x,y\n1,0,0\n1,2,2\n", 1, "line 3: vertex 1 is listed twice"),
        ("id,x,y\n1,0,0\n2,nan,2\n", 1, "line 3: x must be a number"),
        ("id,x,y\n1,0,0\n2,1\n", 1, "line 3: y must be a number"),
        ("id,x,y\n1,1e200,0\n", 1, "line 2: x must be between"),
        ("id;x;y\n1;0,5;1.234\n", 1, "line 2: y '1.234' may mean 1234"),
        ("id,y,xx\n1,2,3\n", 1, "no position in the columns"),
        ("id,lat,lon\n1,120,30\n", 1, "line 2: Latitude must be between"),
        ("source,target\n1,2\n", 1, "radius needs positions"),
    ],
)
def test_bad_positions_name_the_cause(read, content, radius, cause):
    with pytest.raises(InputError, match=cause):
        read(content, radius=radius)
