"""A vertex as every chain sees it: its values in all chains, its factors, its neighbours' news."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vicinal.nodes.node import Node
from vicinal.nodes.samplers.factors import Factors
from vicinal.nodes.samplers.packing import Words


class Site:
    values: Words  # changed in place, since `node.store` holds the same array

    def __init__(self, node: Node, chains: int, width: int, stale: bool) -> None:
        self.node = node
        self.chains = chains
        self.width = width
        self.factors = Factors(node.attrs)
        self._stale = stale
        self._last_heard: dict[Any, tuple[int, bytes]] = {}

    def key(self) -> np.uint64:
        """Fresh private randomness, which a kernel stretches over the chains."""
        return np.uint64(self.node.rng.bit_generator.random_raw())

    async def exchange(self, message: bytes) -> Words | None:
        """One round. Gives a row of words per neighbour, or None if the vertex must hold still.

        Holding still while any neighbour is unheard is what keeps the law exact under faults.
        """
        node = self.node
        now = node.round
        return self._rows((await node.exchange(message)).deliveries, now, len(message))

    async def listen(self) -> Words | None:
        """The same for the neighbours' values, with nothing sent."""
        now = self.node.round
        return self._rows((await self.node.exchange()).deliveries, now, self.values.nbytes)

    async def send_values(self, receivers: Sequence[Any]) -> None:
        message = self.values.tobytes() if receivers else b""
        if len(receivers) == len(self.node.neighbors):
            inbox = await self.node.exchange(message)  # encoded once for all
        else:
            inbox = await self.node.exchange(to=dict.fromkeys(receivers, message))
        self._remember(inbox.deliveries)

    def _rows(self, deliveries: list[tuple[Any, int, bytes]], now: int, size: int) -> Words | None:
        neighbors = self.node.neighbors
        if self._stale:
            self._remember(deliveries)
            heard = {u: self._last_heard[u][1] for u in neighbors if u in self._last_heard}
        else:
            heard = {u: message for u, sent, message in deliveries if sent == now}
        if len(heard) < len(neighbors):
            return None
        self.node.store["turns"] += 1
        return np.frombuffer(b"".join(heard.values()), np.uint64).reshape(len(heard), size // 8)

    def _remember(self, deliveries: list[tuple[Any, int, bytes]]) -> None:
        for sender, sent, message in deliveries if self._stale else ():
            if sent > self._last_heard.get(sender, (-1,))[0]:
                self._last_heard[sender] = sent, message
