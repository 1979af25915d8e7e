"""The node program of every chain. The launcher imports it too, so it leaves numba alone."""

import importlib
from typing import Any

import numpy as np

from vicinal.nodes.node import Node
from vicinal.nodes.samplers import starts
from vicinal.nodes.samplers.packing import pack
from vicinal.nodes.samplers.site import Site


def module_of(algorithm: str) -> str:
    return f"{__package__}.chains.{algorithm.replace('-', '_')}"


async def sampler(
    node: Node,
    algorithm: str,
    arguments: dict[str, Any],
    width: int,
    stale: bool,
    given: int,
    drawn: int,
    disperse: bool,
    report_start: bool,
) -> None:
    """Take a step each round, and emit the values whenever told anything.

    The first `given` chains start from the attribute `init`, and `drawn` more at random.
    """
    step = importlib.import_module(module_of(algorithm)).step
    site = Site(node, given + drawn, width, stale)
    if "values" not in node.store:
        draw = starts.dispersed if disperse else starts.weighted
        values = draw(site.factors, drawn, node.rng)
        if given:
            values = np.concatenate([np.resize(node.attrs["init"], given), values])
        node.store.update(values=pack(values, width), turns=0)
        del values
    site.values = node.store["values"]
    if report_start or node.restarts:
        node.emit(**node.store)
    while True:
        await step(site, **arguments)
        if node.inputs:
            node.emit(**node.store)
