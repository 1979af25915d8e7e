import math

import networkx as nx
import numpy as np
import pytest
from sampling.laws import random_model

from vicinal import InputError, models
from vicinal.models.archive import load_tables, save_tables
from vicinal.models.loading import load_model


def law(model):
    return models.exact(model).law


def test_a_table_belongs_to_its_edge_in_the_order_given():
    table = np.array([[1, 2, 3], [4, 5, 6]])
    forward = models.MRF(nx.Graph([("a", "b")]), pairwise={("a", "b"): table})
    backward = models.MRF(nx.Graph([("a", "b")]), pairwise={("b", "a"): table.T})
    assert law(forward) == pytest.approx(table.ravel() / 21)
    assert law(backward) == pytest.approx(table.ravel() / 21)


def test_parameters_come_from_attributes_or_mappings():
    graph = nx.Graph([("a", "b", {"J": 0.5}), ("b", "c", {"J": -1})])
    nx.set_node_attributes(graph, {"a": 0.2, "b": 0, "c": -0.4}, "h")
    spins = 2 * np.array(list(np.ndindex(2, 2, 2))).T - 1
    a, b, c = spins
    weights = np.exp(0.5 * a * b - b * c + 0.2 * a - 0.4 * c)
    for model in [
        models.ising(graph, "J", field="h"),
        models.from_spec("ising:beta=J,field=h", graph),
        models.ising(graph, {("b", "a"): 0.5, ("b", "c"): -1}, {"a": 0.2, "b": 0, "c": -0.4}),
    ]:
        assert law(model) == pytest.approx(weights / weights.sum())


def test_dimacs_lists_restrict_the_colours(tmp_path):
    (tmp_path / "g.col").write_text("p edge 3 1\ne 1 2\nf 3 1 2\nf 1 3\n")
    marginals = models.exact(models.coloring(tmp_path / "g.col", 3)).marginals
    assert [marginals[v].tolist() for v in (1, 2, 3)] == [[0, 0, 1], [0.5, 0.5, 0], [0.5, 0.5, 0]]


def test_specs_scale_with_the_degree():
    assert models.from_spec("coloring:q=4D", "star:6").name == "coloring:q=20"
    assert models.from_spec("hardcore:0.5/D", "star:6").name == "hardcore:fugacity=0.1"


def test_folding_keeps_the_law_and_the_partition_function():
    for seed in range(10):
        model = random_model(np.random.default_rng(seed), zeros=0.5)
        joint = law(model).reshape(model.sizes) * models.exact(model).partition
        given = model.given({0: 1})
        assert models.exact(given).partition == pytest.approx(joint[1].sum())
        assert law(given.folded).reshape(model.sizes)[1] == pytest.approx(joint[1] / joint[1].sum())


def test_folding_follows_a_chain_of_forced_values():
    folded = models.coloring("path:500", 2).given({0: 1}).folded
    assert [weights.support.tolist() for weights in folded.weights] == [[1], [0]] * 250


def test_equal_tables_are_one_object():
    pairwise = {(v, v + 1): [[1, 2], [3, 4]] for v in range(99)}
    assert len(set(models.MRF("path:100", pairwise=pairwise).tables)) == 1


@pytest.mark.parametrize(
    "model", [random_model(np.random.default_rng(3), 0.5), models.potts("ring:4", 3, 900)], ids=repr
)
def test_an_archive_gives_the_model_back(model, tmp_path):
    save_tables(tmp_path / "model.npz", model)
    assert (law(load_tables(tmp_path / "model.npz", model.topology, "", [])) == law(model)).all()


@pytest.mark.parametrize(
    ("unary", "pairwise", "message"),
    [
        (None, {(0, 1): [[1, -2], [1, 1]]}, r"edge \(0, 1\): entry \[0, 1\] is negative"),
        ({1: [1, math.nan]}, None, r"vertex 1: entry \[1\] is NaN"),
        ([1, math.inf], None, "infinite"),
        ([1, 1], [[0, 0], [0, 0]], "all zero"),
        ([1, 1], np.ones((2, 3)), r"shape \(2, 3\), but vertex 1 has 2 values"),
        ([1, 1], [1, 2, 3, 4], "rows and columns"),
        ([1, 1], [[1, 2], [3]], "equal length"),
        ([1, 1j], None, "real numbers"),
        ([], None, "list of weights"),
        (np.ones(65537), None, "65,536 values"),
        ({9: [1]}, None, "no vertex 9"),
        ([1, 1], {(0, 2): np.ones((2, 2))}, r"no edge \(0, 2\)"),
        ([1, 1], {0: np.ones((2, 2))}, "pair of vertices"),
        ([1, 1], {(0, 1): np.eye(2), (1, 0): np.eye(2)}, "both directions"),
        (None, {(0, 1): np.eye(2)}, "vertex 2 has neither"),
    ],
)
def test_bad_tables(unary, pairwise, message):
    with pytest.raises(InputError, match=message):
        models.MRF("path:3", unary, pairwise)


@pytest.mark.parametrize(
    ("spec", "evidence", "message"),
    [
        (None, None, "--model coloring:q=16"),
        ("colouring:q=3", None, "did you mean 'coloring'"),
        ("coloring", None, "needs q="),
        ("coloring:q=0", None, "from 1 to 65,536 values, got 0"),
        ("coloring:q=2.5", None, "whole number"),
        ("potts:q=3,betta=1", None, "did you mean 'beta'"),
        ("hardcore:fugacity=-1", None, "must not be negative"),
        ("ising:beta=nan", None, "must be a number"),
        ("ising:beta=1e30", None, "within ±1,000,000"),
        ("ising:beta=J", None, r"the attribute 'J' of edge \(0, 1\) is missing"),
        ("coloring:q=3", "0=3", "vertex 0 has the values 0 to 2, got 3"),
        ("coloring:q=3", "7=0", "no vertex 7"),
        ("coloring:q=3", "0=1,0=2", "two values"),
        ("hardcore:fugacity=0", "0=1", "weight zero"),
    ],
)
def test_bad_specs(spec, evidence, message):
    with pytest.raises(InputError, match=message):
        load_model("path:3", spec, evidence=evidence)


def test_a_list_beyond_q_is_refused():
    graph = nx.path_graph(2)
    graph.nodes[1]["colors"] = [0, 5]
    with pytest.raises(InputError, match=r"colors of vertex 1 .* 0 to 2 \(q = 3\), got 5"):
        models.coloring(graph, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beta": {(0, 1): 1, (1, 2): 1, (0, 2): 1}}, r"beta: path:3 has no edge \(0, 2\)"),
        ({"beta": {(0, 1): 1, (1, 2): 1, (1, 0): 1}}, r"edge \(1, 0\) in both directions"),
        ({"beta": {(0, 1): 1, (1, 2): 1, 0: 1}}, "a key is a pair of vertices, got 0"),
        ({"beta": 1, "field": dict.fromkeys(range(4), 1)}, "field: path:3 has no vertex 3"),
    ],
)
def test_a_mapping_has_no_stray_keys(options, message):
    with pytest.raises(InputError, match=message):
        models.ising("path:3", **options)
