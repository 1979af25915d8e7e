"""Redrawing a vertex in every chain, with a vector kernel where the tables' shape allows one."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.samplers.kernels import sweeps
from vicinal.nodes.samplers.packing import Words
from vicinal.nodes.samplers.redraw import redraw
from vicinal.nodes.samplers.site import Site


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
