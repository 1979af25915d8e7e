"""What is done with numpy for many vertices at once, against the definitions taken one by one."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest

from vicinal import InputError, models
from vicinal.models import dobrushin, starts, substitution
from vicinal.models.grouping import first_places, kinds
from vicinal.models.reachability import find_obstacle
from vicinal.models.tables import Dense, Diagonal
from vicinal.topologies.loading import load


def mixed_model(seed, n, zeros=0.1, arities=()):
    """Uneven domains, tables of both kinds, and evidence. The state of all zeros is feasible."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 4, n)

    def table(scope):
        shape = tuple(sizes[list(scope)])
        if len(scope) == 2 and rng.random() < 0.4:
            return 1 + rng.random() * np.eye(*shape)
        entries = np.exp(0.3 * rng.normal(size=shape)) * (rng.random(shape) >= zeros)
        entries.flat[0] = 1
        return entries

    edges = load(f"gnp:n={n},p={2.5 / n},seed={seed}").edges.tolist()
    scopes = [*edges, *([v] for v in range(n)), *(rng.permutation(n)[:k].tolist() for k in arities)]
    model = models.FactorGraph(dict(enumerate(sizes)), [(s, table(s)) for s in scopes])
    return model.given(dict.fromkeys(range(0, n, 4), 0))


def plain_influences(model, vertex):
    neighbors = model.topology.neighbors(vertex)
    supports = [model.weights[other].support for other in neighbors]
    states = np.zeros((math.prod(map(len, supports)), model.topology.n), int)
    states[:, neighbors], states[:, vertex] = list(itertools.product(*supports)), -1
    laws = model.conditionals(vertex, states).reshape(*map(len, supports), -1)
    if not laws.any(axis=-1).all():
        return [math.inf] * len(neighbors)
    by_neighbor = (np.moveaxis(laws, axis, 0) for axis in range(len(neighbors)))
    return [np.abs(law[:, None] - law).sum(axis=-1).max() / 2 for law in by_neighbor]


@pytest.mark.parametrize(("seed", "zeros"), [(0, 0), (1, 0), (2, 0.05), (3, 0.2)])
def test_influences_follow_their_definition(seed, zeros, monkeypatch):
    monkeypatch.setattr(dobrushin, "_FIRST_PART", 4)
    monkeypatch.setattr(dobrushin, "MAX_COMPARISONS", 2**24)
    model = mixed_model(seed, 90, zeros, arities=[3, 3, 4]).folded
    rows = [plain_influences(model, vertex) for vertex in range(90)]
    found = models.influence(model)[model.topology.owners, model.topology.indices]
    assert found == pytest.approx(np.concatenate(rows))
    assert models.total_influence(model) == pytest.approx(max(map(sum, rows)))


def test_alpha_is_the_same_where_bounds_spare_the_enumeration():
    rng, graph = np.random.default_rng(0), load("torus:20x20")
    couplings = {(u, v): rng.uniform(-0.2, 0.2) for u, v in graph.edges.tolist()}
    model = models.ising(graph, couplings, dict(enumerate(rng.normal(size=400))))
    alpha = max(sum(plain_influences(model, vertex)) for vertex in range(400))
    assert dobrushin.influence_below_one(model) == pytest.approx(alpha)


def test_the_last_vertex_can_break_the_condition():
    graph = nx.path_graph(996)
    assert dobrushin.influence_below_one(models.ising(graph, 1)) == pytest.approx(math.tanh(2))
    graph.add_nodes_from(range(996, 1000))
    nx.add_star(graph, [999, 996, 997, 998])
    assert dobrushin.influence_below_one(models.ising(graph, 1)) is None


def test_thirty_one_neighbours_are_enumerated():
    model = models.ising("star:32", 0.5).given(dict.fromkeys(range(2, 32), 0)).folded
    assert models.influence(model)[0] == pytest.approx([0, *plain_influences(model, 0)])


@pytest.mark.parametrize("seed", range(4))
def test_folding_in_bulk_gives_what_single_steps_give(seed, monkeypatch):
    results = []
    for least in (1, math.inf):
        monkeypatch.setattr(substitution, "MIN_EDGES", least)
        model = mixed_model(seed, 120, arities=[3] * 10)
        assert (substitution.substituted(model) is None) == (least > 1)
        results.append(model.folded)
    bulk, single = results
    assert [term.scope for term in bulk.terms()] == [term.scope for term in single.terms()]
    laws = [np.concatenate([own.law for own in model.weights]) for model in results]
    assert laws[0] == pytest.approx(laws[1])
    assert models.exact(bulk).log_partition == pytest.approx(models.exact(single).log_partition)


def test_a_conflict_among_much_evidence_is_named():
    evidence = {v: v % 2 for v in range(600)} | {301: 0}
    with pytest.raises(InputError, match=r"vertex 300 can only take the value 0.*neighbour 301"):
        models.exact(models.coloring("path:600", 3).given(evidence))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "model",
    [
        mixed_model(0, 300, 0.4, arities=[3, 4, 5] * 10),
        models.dominating_set("ring:300"),
        models.coloring("ring:300", 20).given({3: 0}),
    ],
    ids=repr,
)
def test_feasible_states_are_those_of_positive_weight(model, order):
    rng = np.random.default_rng(0)
    base = models.exact(model).elimination
    base.draw(states := np.empty((600, 300), np.uint8, order), 1)
    for _ in range(8):
        vertices = rng.integers(300, size=600)
        states[np.arange(600), vertices] = rng.integers(model.sizes[vertices])
    logs = sum(own.logs[states[:, v]] for v, own in enumerate(model.weights))
    expected = logs + sum(term.at(states) for term in model.terms()) > -np.inf
    assert 0 < expected.sum() < 600
    assert np.array_equal(model.feasible(states), expected)
    assert np.array_equal(model.feasible(states.reshape(2, 300, 300)), expected.reshape(2, 300))
    assert model.feasible(states[0]) == expected[0]


@pytest.mark.parametrize("seed", range(3))
def test_twins_start_at_allowed_constant_and_hopeful_values(seed):
    model = mixed_model(seed, 60, arities=[3] * 8).folded
    states = starts.dispersed(model, 200, 1)
    for vertex, own in enumerate(model.weights):
        hopes = own.logs.copy()
        for scope, table in model.terms_of(vertex):
            for value in own.support:
                grid = ([value] if v == vertex else model.weights[v].support for v in scope)
                hopes[value] += table.at(*np.ix_(*grid)).max()
        assert set(states[:, vertex]) == set(own.support)
        assert set(states[starts.OPTIMIST, vertex]) == {hopes.argmax()}
        assert all(states[starts.CONSTANT, vertex][value] == value for value in own.support)


@pytest.mark.parametrize("q", [3, 70])
def test_only_the_tight_part_of_a_colouring_is_an_obstacle(q):
    graph = nx.disjoint_union(nx.path_graph(200), nx.cycle_graph(3))
    nx.set_node_attributes(graph, [q - 3, q - 2, q - 1], "colors")
    assert "vertices 200, 201, 202, local moves reach only 1 of the 6" in str(
        find_obstacle(models.coloring(graph, q))
    )
    graph.remove_edge(200, 201)
    assert find_obstacle(models.coloring(graph, q)) is None


def test_each_vertex_and_edge_gets_its_own_number_or_table():
    model = models.ising("path:4", {(2, 3): 0.5, (1, 0): 2, (1, 2): 0.5}, {2: 1, 0: 3, 1: 1, 3: 0})
    assert model.tables == [Diagonal(2, -2), Diagonal(0.5, -0.5), Diagonal(0.5, -0.5)]
    assert [own.logs[1] for own in model.weights] == [3, 1, 1, 0]
    assert model.weights[1] is model.weights[2]
    tables = {(2, 1): [[1, 2], [3, 4]], (0, 1): [[2, 1], [1, 2]], (2, 3): [[1, 2], [3, 4]]}
    first, second, third = models.MRF("path:4", None, tables).tables
    assert first == Diagonal(math.log(2)) and isinstance(second, Dense)
    assert np.exp(second.logs) == pytest.approx(np.array([[1, 3], [2, 4]]))
    assert np.array_equal(third.logs, second.logs.T)


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        (None, "is missing"),
        ("1", "must be a finite number"),
        (10**400, "must be a finite number"),
        (math.nan, "must be a finite number"),
        (-2e6, "must be within"),
    ],
    ids=lambda given: str(given)[:9],
)
def test_a_bad_number_among_good_ones_is_named(value, problem):
    with pytest.raises(InputError, match=f"field of vertex 2 {problem}"):
        models.ising("path:4", 1, {0: 1, 1: 1.5, 2: value, 3: 0})
    with pytest.raises(InputError, match=rf"beta of edge \(1, 2\) {problem}"):
        models.ising("path:3", {(0, 1): 1, (2, 1): value})


@pytest.mark.parametrize(
    ("bad", "problem"),
    [([1, -1], "negative"), ([1, math.nan], "NaN"), ([0, 0], "all zero"), ([1, 1j], "real")],
)
def test_bad_weights_among_good_ones_are_named(bad, problem):
    with pytest.raises(InputError, match=f"the weights of vertex 1: .*{problem}"):
        models.MRF("path:3", {0: [1, 2], 1: bad, 2: [2, 1]})


def test_kinds_of_rows_that_do_not_fit_in_one_number():
    rows = np.random.default_rng(0).integers(2, size=(300, 6)) << 40
    examples, numbers = kinds(*rows.T)
    assert np.array_equal(rows[examples], np.unique(rows, axis=0))
    assert np.array_equal(rows[examples][numbers], rows)
    firsts, numbers = first_places(np.array([7, 3, 7, 1, 3]))
    assert (firsts.tolist(), numbers.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 1])
