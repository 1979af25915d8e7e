"""Reference models, and the comparison of samples with an exact law."""

import json

import numpy as np
from support import ROOT

from vicinal import models
from vicinal.models.comparison import goodness_of_fit

REFERENCE = ROOT / "tests" / "models" / "reference"
NAMES = ["coloring-path", "hardcore-square", "ising-triangle", "mixed"]
EXACT_CHAINS = ["luby-glauber", "local-metropolis", "glauber", "chromatic"]

# A right sampler falls below this once in 100,000 seeds; the wrong ones here, always.
SIGNIFICANCE = 1e-5


def reference(name):
    """A tiny model, and values that an independent program computed for it."""
    values = json.loads((REFERENCE / f"{name}.json").read_text())
    return models.read_uai(REFERENCE / f"{name}.uai"), values


def follows(samples, model, law):
    states = np.ravel_multi_index(np.asarray(samples).T, model.sizes)
    counts = np.bincount(states, minlength=len(law))
    return goodness_of_fit(counts, np.asarray(law)) > SIGNIFICANCE


def random_model(rng, zeros=0.0):
    """Up to four vertices with unequal domains and asymmetric tables; always feasible."""
    graph = f"gnp:n={rng.integers(2, 5)},p=0.7,seed={rng.integers(1000)}"
    shape = models.ising(graph, 0).topology
    sizes = rng.integers(2, 4, shape.n)
    strength = rng.choice([0.1, 0.3, 1.0])
    pairwise = {}
    for u, v in shape.edges.tolist():
        table = np.exp(strength * rng.normal(size=(sizes[u], sizes[v])))
        table[1:, 1:] *= rng.random(table[1:, 1:].shape) >= zeros
        pairwise[u, v] = table
    return models.MRF(shape, {v: np.exp(rng.normal(size=q)) for v, q in enumerate(sizes)}, pairwise)


def random_factors(rng, zeros=0.0, most=6, strength=1.0):
    """The arguments of a FactorGraph. Scopes are in any order; the first has three variables."""
    sizes = dict(enumerate(rng.integers(2, 4, rng.integers(3, most + 1)).tolist()))
    factors = []
    for arity in [3, *rng.integers(1, 5, 4)]:
        scope = rng.permutation(len(sizes))[:arity].tolist()
        table = np.exp(strength * rng.normal(size=[sizes[v] for v in scope]))
        table *= (rng.random(table.shape) >= zeros) | (table == table.max())
        factors.append((scope, table))
    return sizes, factors


def brute_force(sizes, factors):
    """The weight of each state."""
    operands = [item for scope, table in factors for item in (table, scope)]
    return np.einsum(np.ones(list(sizes.values())), list(sizes), *operands, list(sizes))
