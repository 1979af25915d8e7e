"""The node program of every chain. The launcher imports it too, so it leaves numba alone."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.nodes.node import Node
from vicinal.nodes.samplers.layout import Share
from vicinal.nodes.samplers.packing import pack
from vicinal.nodes.samplers.plain_site import PlainSite
from vicinal.nodes.samplers.site import Site


async def sampler(
    node: Node,
    step: Any,
    arguments: dict[str, Any],
    chains: int,
    width: int,
    stale: bool,
    report_start: bool,
) -> None:
    """Take a step each round, and emit the store whenever told anything.

    `step` is the module of a built-in chain, by name, or the user's own function.
    """
    if "values" not in node.store:
        twins = node.attrs.get("twins")
        node.store.update(
            values=pack(_start(node.attrs, chains), width),
            twins=None if twins is None else twins.copy(),
            last_apart=0,  # the last round after which a twin differed here
            turns=0,  # the rounds in which the vertex was free to move
        )
    site = (Site if isinstance(step, str) else PlainSite)(node, chains, width, stale)
    if isinstance(step, str):
        step = importlib.import_module(step).step
    if report_start or node.restarts:
        node.emit(**node.store)
    while True:
        await step(site, **arguments)
        site.end_step()
        if node.inputs:
            node.emit(**node.store)


def _start(attrs: dict[str, Any], chains: int) -> NDArray[Any]:
    """The values of `init` in turn, or else values drawn from the vertex's own weights."""
    if "init" in attrs:
        return np.resize(attrs["init"], chains)
    share: Share = attrs["share"]
    points = draws.uniforms(draws.counter_keys(share.secret, chains), 0)
    if len(share.cumulative):
        return share.support[share.cumulative.searchsorted(points, side="right")]
    return share.support[(points * len(share.support)).astype(np.int64)]
