"""A vertex as a chain of the user's own sees it: plain numpy arrays, and no logarithms."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.nodes.node import Node
from vicinal.nodes.samplers.block import Recipe
from vicinal.nodes.samplers.hearing import Hearing
from vicinal.nodes.samplers.share import Share


class PlainSite:
    """The argument of `async def step(site)`. It may keep attributes of the step's own."""

    node: Node
    values: NDArray[np.int64]
    """This vertex's value in each chain, to read and assign."""
    weights: NDArray[np.float64]
    """Of its values, scaled to sum to 1."""

    def __init__(self, node: Node, recipe: Recipe) -> None:
        self.node = node
        self._share: Share = node.attrs["share"]
        self._packing, self._chains, self._round = recipe.packing, recipe.packing.chains, node.round
        self._hearing = Hearing(node, recipe.stale)
        self._tables: dict[Any, NDArray[np.float64]] = {}
        self.weights = self._share.laws.chances.copy()
        if "values" not in node.store:
            node.store.update(values=self._start(), turns=np.zeros(1, np.int64))
        self.values = self._packing.unpack(node.store["values"])[0].astype(np.int64)

    def table(self, neighbor: Any) -> NDArray[np.float64]:
        """Of the edge to a neighbour, with a row for each own value, scaled to a maximum of 1."""
        if neighbor not in self._tables:
            if neighbor not in self.node.neighbors:
                raise ValueError(f"{neighbor!r} is not a neighbour of vertex {self.node.id!r}")
            port = self.node.neighbors.index(neighbor)
            table = self._share.tables[self._share.slots["table"][port]]
            if table["array"]:
                entries = self._share.arrays[table["array"] - 1][1].T.copy()
            else:
                same = np.eye(len(self.weights), self.node.attrs["sizes"][port], dtype=bool)
                entries = np.where(same, table["same"], table["different"])
            self._tables[neighbor] = entries
        return self._tables[neighbor]

    @cached_property
    def factors(self) -> list["PlainFactor"]:
        """Those on this vertex and two or more others."""
        return [PlainFactor(self.node, one, self._chains) for one in self._share.factors]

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
        self.node.store["values"] = self._packing.pack(values[None])

    def _start(self) -> Any:
        """The values of `init`, or else values drawn from the vertex's own weights."""
        if "values" in self.node.attrs["start"]:
            return self.node.attrs["start"]["values"]
        rng = np.random.default_rng(self._share.vertices["secret"].item())
        return self._packing.pack(rng.choice(len(self.weights), (1, self._chains), p=self.weights))


class PlainFactor:
    scope: tuple[Any, ...]
    """Its vertices, in the same order at each of them."""

    def __init__(self, node: Node, factor: Any, chains: int) -> None:
        share: Share = node.attrs["share"]
        members = share.members[factor["members"] :][: factor["member_count"]]
        self.scope = tuple((*node.neighbors, node.id)[port] for port in members["port"])
        self._table = share.arrays[factor["array"] - 1][1] if factor["array"] else None
        self._forbidden, self._secret = members["last"], int(factor["secret"])
        self._node, self._chains = node, chains

    def weight(self, *values: Any) -> NDArray[np.float64]:
        """At these values, an array for each vertex of the scope, scaled to a maximum of 1."""
        if len(values) != len(self.scope):
            raise TypeError(f"the factor on {self.scope} takes {len(self.scope)} values")
        if self._table is None:
            return 1.0 * (np.stack(np.broadcast_arrays(*values), -1) != self._forbidden).any(
                axis=-1
            )
        return self._table[values].copy()

    def coin(self) -> NDArray[np.float64]:
        """Uniform in [0, 1) for each chain: in one round, the same at all its vertices."""
        return draws.uniforms(draws.counter_keys(self._secret, self._chains), self._node.round)
