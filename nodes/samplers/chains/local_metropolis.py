"""LocalMetropolis (Feng, Sun and Yin): all propose, and a shared coin on each edge may veto.

With `activation` below 1 it is the lazy chain of Fischer and Ghaffari, and Feng, Hayes and Yin.
"""

import numpy as np

from vicinal.nodes.samplers.kernels.metropolis import accept, pass_chances, propose
from vicinal.nodes.samplers.site import Site


async def step(site: Site, activation: float = 1.0) -> None:
    chains, width, own = site.chains, site.width, site.factors
    offer = propose(site.values, chains, width, site.key(), activation, own.support, own.cumulative)
    heard = await site.exchange(offer.tobytes())
    if heard is not None:
        passed = np.ones(chains, dtype=bool)
        for port, neighbor in enumerate(site.node.neighbors):
            chances = pass_chances(
                offer, heard, port, chains, width, own.bonus, own.layout, own.peaks
            )
            passed &= site.node.flip(neighbor, chances)
        accept(site.values, offer, passed, width)
