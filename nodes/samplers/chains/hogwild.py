"""Hogwild: all vertices redraw at once from the old state. It converges to the wrong law."""

from vicinal.nodes.samplers.redraw import redraw_all
from vicinal.nodes.samplers.site import Site


async def step(site: Site) -> None:
    heard = await site.exchange(site.values.tobytes())
    if heard is not None:
        redraw_all(site, heard)
