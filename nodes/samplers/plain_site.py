"""A vertex as a chain of the user's own sees it: plain numpy arrays, and no logarithms."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.nodes.node import Node
from vicinal.nodes.samplers.layout import FactorShare, Share
from vicinal.nodes.samplers.packing import pack, unpack
from vicinal.nodes.samplers.site import Hearing


class PlainSite:
    """The argument of `async def step(site)`. It may keep attributes of the step's own."""

    node: Node
    values: NDArray[np.int64]
    """This vertex's value in each chain, to read and assign."""
    weights: NDArray[np.float64]
    """Of its values, scaled to sum to 1."""

    def __init__(self, node: Node, chains: int, width: int, stale: bool) -> None:
        self.node = node
        self._share: Share = node.attrs["share"]
        self._chains, self._width, self._round = chains, width, node.round
        self._hearing = Hearing(node, stale)
        self._tables: dict[Any, NDArray[np.float64]] = {}
        self.values = unpack(node.store["values"], chains, width).astype(np.int64)
        self.weights = np.exp(self._share.logs)

    def table(self, neighbor: Any) -> NDArray[np.float64]:
        """Of the edge to a neighbour, with a row for each own value, scaled to a maximum of 1."""
        if neighbor not in self._tables:
            if neighbor not in self.node.neighbors:
                raise ValueError(f"{neighbor!r} is not a neighbour of vertex {self.node.id!r}")
            port = self.node.neighbors.index(neighbor)
            logs, peak = self._share.edges[port].facing, self._share.edges[port].peak
            if isinstance(logs, float):
                same = np.eye(len(self.weights), self.node.attrs["sizes"][port], dtype=bool)
                logs = np.where(same, logs, 0.0)
            self._tables[neighbor] = np.exp(logs - peak)
        return self._tables[neighbor]

    @cached_property
    def factors(self) -> list["PlainFactor"]:
        """Those on this vertex and two or more others."""
        return [PlainFactor(self.node, factor, self._chains) for factor in self._share.factors]

    async def exchange(self, message: Any) -> dict[Any, Any] | None:
        """One round. Gives each neighbour's message, or None if one of them was not heard."""
        return self._hearing.complete(await self.node.exchange(message))

    def end_step(self) -> None:
        rounds, self._round = self.node.round - self._round, self.node.round
        if rounds != 1:
            raise RuntimeError(
                f"a step is one round, but this one took {rounds}: `await site.exchange(...)` "
                "exactly once in each, and tell phases apart by site.node.round"
            )
        values = np.asarray(self.values)
        if values.shape != (self._chains,) or values.dtype.kind not in "iub":
            raise ValueError(
                f"site.values must hold a whole number for each of the {self._chains:,} chains, "
                f"got {values.dtype} in the shape {values.shape}"
            )
        if (wrong := (values < 0) | (values >= len(self.weights))).any():
            raise ValueError(
                f"site.values must be from 0 to {len(self.weights) - 1}, got {values[wrong][0]}"
            )
        self.values = values.astype(np.int64)
        self.node.store["values"] = pack(values, self._width)


class PlainFactor:
    scope: tuple[Any, ...]
    """Its vertices, in the same order at each of them."""

    def __init__(self, node: Node, share: FactorShare, chains: int) -> None:
        self.scope = tuple((*node.neighbors, node.id)[port] for port in share.ports)
        self._node, self._share, self._chains = node, share, chains

    def weight(self, *values: Any) -> NDArray[np.float64]:
        """At these values, an array for each vertex of the scope, scaled to a maximum of 1."""
        table, forbidden, peak, _, _ = self._share
        if len(values) != len(self.scope):
            raise TypeError(f"the factor on {self.scope} takes {len(self.scope)} values")
        if table is None:
            return 1.0 * (np.stack(np.broadcast_arrays(*values), -1) != forbidden).any(axis=-1)
        return np.exp(table[values] - peak)

    def coin(self) -> NDArray[np.float64]:
        """Uniform in [0, 1) for each chain: in one round, the same at all its vertices."""
        return draws.uniforms(
            draws.counter_keys(self._share.secret, self._chains), self._node.round
        )
