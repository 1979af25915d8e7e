import math

import numpy as np
import pytest
from sampling.laws import random_factors, random_model

from vicinal import models
from vicinal.models import dobrushin
from vicinal.models.chains import CHAINS

NAMED = [
    models.coloring("star:4", 5),
    models.coloring("ring:4", 5).given({0: 1}),
    models.hardcore("complete:4", 0.2),
    models.hardcore("path:4", 3),
    models.ising("complete:4", 0.2, field=0.3),
    models.potts("ring:4", 3, -0.5),
    models.MRF("path:3", [1, 2, 3, 4], 1 - np.eye(4)),
    models.dominating_set("path:4", 6),
    models.dominating_set("ring:5", 0.5),
]
RANDOM = [random_model(np.random.default_rng(seed), zeros=seed % 2 / 2) for seed in range(60)]
RANDOM += [
    models.FactorGraph(*random_factors(np.random.default_rng(seed), 0.03, 4, strength=0.1))
    for seed in range(20)
]


def test_the_proved_bound_is_never_below_the_exact_distance():
    proofs = 0
    for model in NAMED + RANDOM:
        for algorithm in ["luby-glauber", "glauber", "chromatic"]:
            chain = models.exact_chain(model, algorithm)
            for tolerance in (0.3, 1e-3):
                if bound := CHAINS[algorithm].bound(model.folded):
                    proofs += 1
                    sweeps = bound.rounds(tolerance) // len(chain.steps)
                    laws = np.linalg.matrix_power(chain.matrix, sweeps)[chain._starts]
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
    assert CHAINS["glauber"].bound(models.coloring("regular:n=20,d=10", 20)) is None


@pytest.mark.parametrize("activation", [1.0, 0.5])
@pytest.mark.parametrize("graph", ["path:2", "path:5", "ring:5", "star:5", "complete:4"])
def test_the_hardcore_bound_holds_in_every_round_from_every_start(graph, activation):
    degree, rng = models.hardcore(graph).topology.max_degree, np.random.default_rng(0)
    varying = {v: rng.uniform(0, 0.8) / degree for v in models.hardcore(graph).nodes}
    for fugacity in [0.05 / degree, 0.5 / degree, 0.95 / degree, varying]:
        for model in [
            models.hardcore(graph, fugacity),
            models.hardcore(graph, fugacity).given({0: 1}),
        ]:
            bound = CHAINS["local-metropolis"].bound(model.folded, activation)
            chain = models.exact_chain(model, "local-metropolis", activation)
            laws = np.eye(len(chain.law))[chain._starts]
            for rounds in range(1, 60):
                laws = laws @ chain.matrix
                distance = abs(laws - chain.law).sum(axis=1).max() / 2
                assert distance <= bound.scale * bound.rate**rounds + 1e-12


def test_the_hardcore_bound_is_the_one_in_the_docs_and_needs_its_condition():
    bound = CHAINS["local-metropolis"].bound
    found = bound(models.hardcore("torus:5x5", 0.125))
    assert (found.scale, found.rate) == pytest.approx((25 * 1.125**4, 1 - 0.5 / 1.125**5))
    assert bound(models.hardcore("torus:5x5", 0.25)) is None
    assert bound(models.ising("torus:5x5", 0.01)) is None
