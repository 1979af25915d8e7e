"""LubyGlauber (Feng, Sun and Yin): the vertices whose random ranks are local maxima redraw."""

from vicinal.nodes.samplers.kernels.selection import local_maxima
from vicinal.nodes.samplers.redraw import redraw
from vicinal.nodes.samplers.site import Site


async def step(site: Site) -> None:
    ranks = site.key()  # it stands for a rank in every chain, and is far shorter to send
    heard = await site.exchange(site.values.tobytes() + ranks.tobytes())
    if heard is not None:
        redraw(site, heard, local_maxima(ranks, heard, site.chains))
