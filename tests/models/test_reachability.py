import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from vicinal import InputError, models
from vicinal.models.reachability import find_obstacle


@pytest.mark.parametrize(
    "model",
    [
        models.ising("torus:30x30", 5),
        models.hardcore("complete:50", 9),
        models.coloring("torus:30x30", 6),
        models.coloring("tree:n=1000,branching=9", 3),
        models.coloring("ring:4", 3),  # only enumeration shows this one
    ],
    ids=repr,
)
def test_connected(model):
    assert find_obstacle(model) is None


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (models.coloring("complete:3", 3), "only 1 of the 6"),
        (models.coloring("ring:10", 3), "only 756 of the 1,026"),
        (models.coloring("torus:8x8", 4), "too tight to show"),
        (models.MRF("path:3", pairwise=np.eye(2)), "only 1 of the 2"),
    ],
    ids=repr,
)
def test_not_connected(model, reason):
    assert reason in find_obstacle(model)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (models.coloring("ring:5", 2), "no values of vertices 0, 1, 2, 3, 4"),
        (models.coloring("complete:40", 5), "must all differ, but have 5 colours"),
        (models.coloring("ring:101", 2).given({0: 0}), "leaves none for its neighbour"),
        (models.hardcore("path:2").given({0: 1, 1: 1}), "leaves none for its neighbour"),
    ],
    ids=repr,
)
def test_no_feasible_state(model, reason):
    with pytest.raises(InputError, match=f"no feasible state: .*{reason}"):
        find_obstacle(model)


def test_the_answer_agrees_with_the_transition_matrix():
    rng, outcomes = np.random.default_rng(1), []
    for _ in range(150):
        graph = models.ising(f"gnp:n=4,p=0.7,seed={rng.integers(99)}", 0).topology
        unary = {v: np.append(1, rng.random(3) < 0.7)[rng.permutation(4)] for v in range(4)}
        pairwise = {
            (u, v): 1 - np.eye(4) if rng.random() < 0.7 else rng.random((4, 4)) < 0.7
            for u, v in graph.edges.tolist()
        }
        model = models.MRF(graph, unary, pairwise)
        states = np.array(list(np.ndindex(4, 4, 4, 4)))
        states = states[model.feasible(states)]
        if len(states):
            parts, _ = connected_components((states[:, None] != states).sum(axis=2) == 1)
            outcomes.append(parts == 1)
            assert (find_obstacle(model) is None) == outcomes[-1]
        else:
            with pytest.raises(InputError, match="no feasible state"):
                find_obstacle(model)
    assert 10 < sum(outcomes) < len(outcomes) - 10
