"""Glauber dynamics: in each chain one uniform vertex, chosen by shared randomness, redraws."""

from vicinal.nodes.samplers.kernels.selection import chosen
from vicinal.nodes.samplers.redraw import redraw
from vicinal.nodes.samplers.site import Site


async def step(site: Site) -> None:
    node = site.node
    key = int(node.shared() * 2**53)
    heard = await site.exchange(site.values.tobytes())
    if heard is not None:
        redraw(site, heard, chosen(key, node.index, node.n, site.chains))
