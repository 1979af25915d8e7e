"""LocalMetropolis (Feng, Sun and Yin): all propose, and each edge's or factor's coin may veto.

With `activation` below 1 it is the lazy chain of Fischer and Ghaffari, and Feng, Hayes and Yin.
"""

from vicinal.nodes.samplers.kernels.metropolis import accept, flip_coins, propose
from vicinal.nodes.samplers.site import Site


async def step(site: Site, activation: float = 1.0) -> None:
    own, chains, width, tallies = site.own, site.chains, site.width, site.tallies
    offer = propose(own, site.values, chains, width, site.round, activation)
    heard = await site.exchange(offer.tobytes())
    if heard is not None:
        for values, rows in site.copies(heard):  # twins have the same proposals and coins
            counted = tallies if values is site.values else tallies.copy()
            passed = flip_coins(own, values, offer, rows, chains, width, site.round, counted)
            accept(values, offer, passed, width)
