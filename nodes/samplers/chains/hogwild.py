"""Hogwild: all vertices redraw at once from the old state. It converges to the wrong law."""

from vicinal.nodes.samplers.site import Site
from vicinal.nodes.samplers.sweep import redraw_all


async def step(site: Site) -> None:
    heard = await site.exchange(site.values.tobytes())
    if heard is not None:
        redraw_all(site, heard)
