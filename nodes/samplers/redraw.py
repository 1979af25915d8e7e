"""Redrawing a vertex from its conditional, with the kernel that the shape of its tables allows.

Twins follow by the coupling under which they agree most often. With two values, that is the same
kernel with the same random numbers.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.samplers.kernels import redraws, sweeps
from vicinal.nodes.samplers.kernels.coupling import couple
from vicinal.nodes.samplers.site import Heard, Site

Chains = NDArray[np.int64]

_ZEROS = np.zeros(2**16)  # scratch for every vertex of the process; kernels hold the GIL


def redraw(site: Site, heard: Heard, chains: Chains) -> None:
    """Redraw in some chains. Where no value is possible, the old one stays."""
    if site.shape.allowed == 2:
        for values, rows in site.copies(heard):
            redraws.by_odds(site.own, values, rows, chains, site.width, site.round)
    else:
        _redraw_values(site, heard, chains)
        _couple(site, heard, chains)


def redraw_all(site: Site, heard: Heard) -> None:
    own, shape, width = site.own, site.shape, site.width
    if width == 1 and (chances := shape.chances_of_one) is not None:
        for values, rows in site.copies(heard):
            sweeps.sweep_bits(own, values, rows, site.round, chances)
    elif width in (4, 8) and (chances := shape.chances_by_conflicts) is not None:
        left = sweeps.sweep_bytes(own, site.values, heard.rows, width, site.round, chances)
        _redraw_values(site, heard, left)
        _couple(site, heard, _every(64 * len(site.values) // width))  # it fills whole words
    else:
        redraw(site, heard, _every(site.chains))


def _redraw_values(site: Site, heard: Heard, chains: Chains) -> None:
    own, values, rows, width = site.own, site.values, heard.rows, site.width
    if site.shape.diagonal and site.shape.allowed > 4:
        chains = redraws.by_rejection(own, values, rows, chains, width, site.round, _ZEROS)
    redraws.by_weights(own, values, rows, chains, width, site.round, _ZEROS)


def _couple(site: Site, heard: Heard, chains: Chains) -> None:
    if heard.twin_rows is not None:
        couple(site.own, site.values, site.twins, *heard, chains, site.width, site.round, _ZEROS)


@lru_cache(maxsize=2)
def _every(chains: int) -> Chains:
    return np.arange(chains)
