import networkx as nx
import numpy as np
import pytest

from vicinal.topologies.drawing.layout import layout
from vicinal.topologies.loading import load, topology


@pytest.mark.parametrize(
    "spec",
    [
        "path:1",
        "ring:7",
        "star:6",
        "tree:n=20,branching=3",
        "tree:n=4,branching=1",
        "gnp:n=3,p=1",
        "gnp:n=200,p=0.006",
        "regular:n=400,d=3",
    ],
)
def test_each_vertex_has_its_own_repeatable_place(spec):
    graph = load(spec)
    points = layout(graph)
    assert np.isfinite(points).all()
    assert np.unique(points.round(6), axis=0).shape == (graph.n, 2)
    assert np.array_equal(points, layout(load(topology(spec))))


def test_grids_are_drawn_row_by_row():
    assert layout(load("grid:2x2")).tolist() == [[0, 0], [1, 0], [0, -1], [1, -1]]


def test_real_positions_are_kept_and_gaps_filled_nearby():
    graph = nx.path_graph(3)
    graph.nodes[0].update(Longitude=-70, Latitude=40)
    graph.nodes[1].update(Longitude=10, Latitude=50)
    points = layout(load(graph))
    assert points[:2].tolist() == [[-70, 40], [10, 50]]
    assert 0 < np.linalg.norm(points[2] - points[1]) < 5


@pytest.mark.parametrize("side", [8, 30])
def test_neighbours_are_drawn_near_each_other(side):
    graph = load(nx.grid_2d_graph(side, side))
    points = layout(graph)
    lengths = np.linalg.norm(np.subtract(*points[graph.edges.T]), axis=1)
    assert lengths.max() < 3 * np.ptp(points, axis=0).min() / side
