"""Redrawing a vertex from its conditional, with the kernel that the shape of its tables allows."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.samplers.kernels import redraws, sweeps
from vicinal.nodes.samplers.packing import Words
from vicinal.nodes.samplers.site import Site

_ZEROS = np.zeros(2**16)  # scratch for every vertex of the process; kernels hold the GIL


def redraw(site: Site, heard: Words, chains: NDArray[np.int64]) -> None:
    """Redraw in some chains. Where no value is possible, the old one stays."""
    factors = site.factors
    if factors.all_diagonal and len(factors.support) > 4:
        chains = redraws.by_rejection(
            site.values, heard, chains, site.width, site.key(), *factors.arrays, _ZEROS
        )
    kernel = redraws.by_odds if len(factors.support) == 2 else redraws.by_weights
    kernel(site.values, heard, chains, site.width, site.key(), *factors.arrays, _ZEROS)


def redraw_all(site: Site, heard: Words) -> None:
    factors = site.factors
    if site.width == 1 and (chances := factors.chances_of_one) is not None:
        sweeps.sweep_bits(site.values, heard, site.key(), chances)
    elif site.width in (4, 8) and (chances := factors.chances_by_conflicts) is not None:
        q = len(factors.logs)
        left = sweeps.sweep_bytes(site.values, heard, site.width, site.key(), q, chances)
        redraw(site, heard, left)
    else:
        redraw(site, heard, _every(site.chains))


@lru_cache(maxsize=1)
def _every(chains: int) -> NDArray[np.int64]:
    return np.arange(chains)
