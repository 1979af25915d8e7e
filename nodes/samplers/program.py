"""The node program of every chain. The launcher imports it too, so it leaves numba alone."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.node import Node
from vicinal.nodes.samplers.factors import Factors
from vicinal.nodes.samplers.packing import pack
from vicinal.nodes.samplers.site import Site


async def sampler(
    node: Node,
    step_module: str,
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
    step = importlib.import_module(step_module).step
    site = Site(node, given + drawn, width, stale)
    if "values" not in node.store:
        draw = dispersed if disperse else weighted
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


def weighted(factors: Factors, chains: int, rng: np.random.Generator) -> NDArray[Any]:
    """Each value drawn from the vertex's own weights."""
    if len(factors.cumulative):
        return factors.support[factors.cumulative.searchsorted(rng.random(chains), side="right")]
    return _even(factors, chains, rng)


def dispersed(factors: Factors, chains: int, rng: np.random.Generator) -> NDArray[Any]:
    """Of every four chains, one is weighted, two are even, and one is the same at all vertices."""
    values = _even(factors, chains, rng)
    values[::4] = weighted(factors, len(values[::4]), rng)
    constants = np.arange(len(values[1::4])) % len(factors.logs)
    substitutes = factors.support[constants % len(factors.support)]
    values[1::4] = np.where(factors.logs[constants] > -np.inf, constants, substitutes)
    return values


def _even(factors: Factors, chains: int, rng: np.random.Generator) -> NDArray[Any]:
    places = rng.integers(len(factors.support), size=chains, dtype=np.uint16)
    return places if len(factors.support) == len(factors.logs) else factors.support[places]
