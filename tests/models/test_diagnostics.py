import numpy as np
import pytest

from vicinal import models
from vicinal.models import diagnostics

CHAINS, N = 1024, 200
LAWS = {
    "fair coin": np.ones(2) / 2,
    "nearly constant": np.array([0.999, 0.001]),
    "1,000 values": np.ones(1000) / 1000,
    "long tail": 0.5 ** np.arange(1, 41) / (1 - 0.5**40),
}


def draw(law, seed):
    return np.random.default_rng(seed).choice(len(law), size=(CHAINS, N), p=law)


def limit(law):
    return diagnostics.threshold(np.full(N, len(law)))


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_independent_samples_pass(law):
    for seed in range(0, 20, 2):
        earlier, later = draw(law, seed), draw(law, seed + 1)
        assert diagnostics.memory(earlier, later).max() < limit(law)
        assert diagnostics.joint_memory(earlier, later) < limit(law)
        assert diagnostics.difference(earlier, later).max() < limit(law)
        assert diagnostics.frozen(earlier, later) == []


@pytest.mark.parametrize("q", [2, 1000])
def test_one_frozen_vertex_is_found(q):
    law = np.ones(q) / q
    earlier, later = draw(law, 1), draw(law, 2)
    later[:, 7] = earlier[:, 7]
    assert np.flatnonzero(diagnostics.memory(earlier, later) > limit(law)).tolist() == [7]
    assert diagnostics.frozen(earlier, later) == [7]


def test_a_drifting_marginal_is_found():
    scores = diagnostics.memory(draw([0.5, 0.5], 1), draw([0.3, 0.7], 2))
    assert scores.min() > limit([0.5, 0.5])


def test_memory_that_no_single_vertex_shows_is_found():
    law = LAWS["fair coin"]
    earlier, later = draw(law, 1), draw(law, 2)
    later = np.where(draw([0.97, 0.03], 3), earlier, later)
    assert diagnostics.memory(earlier, later).max() < limit(law)
    assert diagnostics.joint_memory(earlier, later) > limit(law)


def test_compare_tells_perfect_samples_from_slightly_wrong_ones():
    def perfect(beta):
        law = models.exact(models.ising("ring:6", beta)).law
        states = np.random.default_rng(1).choice(64, size=20_000, p=law)
        return np.column_stack(np.unravel_index(states, [2] * 6))

    truth = models.exact(models.ising("ring:6", 0.3))
    right, wrong = models.compare(perfect(0.3), truth), models.compare(perfect(0.36), truth)
    assert right.passed and not wrong.passed
    assert right.distance == pytest.approx(right.noise, rel=0.3)


def test_compare_fails_on_one_infeasible_sample():
    result = models.compare(np.array([[0, 1], [1, 1]]), models.exact(models.coloring("path:2", 2)))
    assert (result.infeasible, result.passed) == (1, False)
