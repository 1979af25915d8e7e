"""The models on which samplers are compared, as plain arrays that every peer can read."""

from typing import NamedTuple

import numpy as np

COLORS = 16
BETA = {"ising": 0.3, "potts": -2.0}


class Instance(NamedTuple):
    n: int
    tails: np.ndarray
    heads: np.ndarray
    couplings: np.ndarray

    def agreement(self, states):
        """The share of edges whose ends are equal; for a negative coupling of spins, unequal."""
        states = np.asarray(states)[: max(1, 2**22 // self.n)]
        equal = states[:, self.tails] == states[:, self.heads]
        mixed = self.couplings.min() < 0 < self.couplings.max()
        return float((equal ^ (mixed & (self.couplings < 0))).mean())


def instance(model, side):
    """A torus; or for `glass`, a random graph of mean degree 6 with couplings near ±0.2."""
    n = side * side
    if model == "glass":
        rng = np.random.default_rng(1)
        ends = np.unique(np.sort(rng.integers(n, size=(3 * n, 2))), axis=0)
        tails, heads = ends[ends[:, 0] != ends[:, 1]].T
        return Instance(
            n, tails, heads, rng.choice([-1, 1], len(tails)) * rng.normal(0.2, 0.05, len(tails))
        )
    grid = np.arange(n).reshape(side, side)
    heads = np.concatenate([np.roll(grid, 1, axis).ravel() for axis in (0, 1)])
    return Instance(n, np.tile(grid.ravel(), 2), heads, np.full(2 * n, BETA[model]))
