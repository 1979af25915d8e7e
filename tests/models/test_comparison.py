import numpy as np
import pytest

import vicinal
from vicinal import models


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


def test_compare_fails_on_too_many_of_a_state_that_is_too_rare_for_pearsons_test():
    truth = models.exact(models.MRF("path:2", [1, 1e-7]))
    assert models.compare([[0, 0]] * 1000, truth).passed
    assert not models.compare([[0, 0]] * 997 + [[1, 0]] * 3, truth).passed


def test_compare_judges_the_joint_law_of_a_model_too_large_to_list():
    """Every marginal is one half at any coupling."""
    truth = models.exact(models.ising("grid:6x6", 0.3))
    verdicts = [
        vicinal.sample(models.ising("grid:6x6", beta), "elimination", seed=1).check(truth)
        for beta in (0.3, 0.25, 0.35)
    ]
    assert [verdict.passed for verdict in verdicts] == [True, False, False]
    assert verdicts[0].distance is None
