"""Where a vertex's chains start."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.samplers.factors import Factors


def weighted(factors: Factors, chains: int, rng: np.random.Generator) -> NDArray[Any]:
    """Each value drawn from the vertex's own weights."""
    if len(factors.cumulative):
        return factors.support[factors.cumulative.searchsorted(rng.random(chains), side="right")]
    return _even(factors, chains, rng)


def dispersed(factors: Factors, chains: int, rng: np.random.Generator) -> NDArray[Any]:
    """Of every four chains, one is weighted, two are even, and one is the same at all vertices."""
    values = _even(factors, chains, rng)
    values[::4] = weighted(factors, len(values[::4]), rng)
    constants = np.arange(len(values[1::4])) % len(factors.logs)
    substitutes = factors.support[constants % len(factors.support)]
    values[1::4] = np.where(factors.logs[constants] > -np.inf, constants, substitutes)
    return values


def _even(factors: Factors, chains: int, rng: np.random.Generator) -> NDArray[Any]:
    places = rng.integers(len(factors.support), size=chains, dtype=np.uint16)
    return places if len(factors.support) == len(factors.logs) else factors.support[places]
