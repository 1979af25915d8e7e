"""LubyGlauber (Feng, Sun and Yin): the vertices whose random ranks are local maxima redraw."""

from vicinal.nodes.samplers.kernels.selection import local_maxima, rank_key
from vicinal.nodes.samplers.redraw import redraw
from vicinal.nodes.samplers.site import Site


async def step(site: Site) -> None:
    ranks = rank_key(site.own, site.round)  # stands for a rank in every chain, in eight bytes
    heard = await site.exchange(site.values.tobytes() + ranks.to_bytes(8, "little"))
    if heard is not None:
        redraw(site, heard, local_maxima(site.own, heard.rows, site.chains, site.round))
