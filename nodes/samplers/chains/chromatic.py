"""Chromatic Gibbs sampling: the colour classes of the graph take turns to redraw."""

from vicinal.nodes.samplers.redraw import redraw_all
from vicinal.nodes.samplers.site import Site


async def step(site: Site, classes: int) -> None:
    node = site.node
    turn = node.round % classes
    if turn != node.attrs["class"]:
        await site.send_values(node.attrs["neighbors_by_class"].get(turn, ()))
    elif (heard := await site.listen()) is not None:
        redraw_all(site, heard)
