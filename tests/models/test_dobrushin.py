import math

import numpy as np
import pytest
from sampling.laws import random_model

from vicinal import models
from vicinal.models import dobrushin
from vicinal.orchestrator.sampling.stopping import prove

NAMED = [
    models.coloring("star:4", 5),
    models.coloring("ring:4", 5).given({0: 1}),
    models.hardcore("complete:4", 0.2),
    models.hardcore("path:4", 3),
    models.ising("complete:4", 0.2, field=0.3),
    models.potts("ring:4", 3, -0.5),
    models.MRF("path:3", [1, 2, 3, 4], 1 - np.eye(4)),
]
RANDOM = [random_model(np.random.default_rng(seed), zeros=seed % 2 / 2) for seed in range(60)]


def test_the_proved_bound_is_never_below_the_exact_distance():
    proofs = 0
    for model in NAMED + RANDOM:
        for algorithm in ["luby-glauber", "glauber", "chromatic"]:
            chain = models.exact_chain(model, algorithm)
            for tolerance in (0.3, 1e-3):
                if proof := prove(model.folded, algorithm, tolerance):
                    proofs += 1
                    laws = np.linalg.matrix_power(chain.matrix, proof.rounds // len(chain.steps))
                    assert abs(laws - chain.law).sum(axis=1).max() / 2 <= tolerance
    assert proofs > 200


def test_bounds_are_never_below_the_enumerated_influence(monkeypatch):
    exact = [models.influence(model) for model in NAMED + RANDOM]
    monkeypatch.setattr(dobrushin, "MAX_COMPARISONS", 0)
    for model, influence in zip(NAMED + RANDOM, exact, strict=True):
        assert (models.influence(model) >= influence - 1e-12).all()


@pytest.mark.parametrize(
    ("model", "alpha"),
    [
        (models.coloring("regular:n=40,d=8", 65536), 8 / (65536 - 8)),
        (models.coloring("torus:5x5", 12), 4 / 8),
        (models.hardcore("star:1501", 0.0005), 1500 * 0.0005 / 1.0005),
        (models.ising("complete:41", 0.02), 40 * math.tanh(0.02)),
        (models.potts("complete:21", 9, 0.05), 20 * math.tanh(0.025)),
        (models.coloring("complete:30", 20), math.inf),
        (models.coloring("complete:4", 3), math.inf),
    ],
    ids=repr,
)
def test_the_classical_bounds(model, alpha):
    assert models.total_influence(model) == pytest.approx(alpha)


def test_the_boundary_of_the_condition_proves_nothing():
    assert prove(models.coloring("regular:n=20,d=10", 20), "glauber", 1e-3) is None
