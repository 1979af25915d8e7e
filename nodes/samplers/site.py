"""A vertex as a chain's step sees it: its values in all chains, its tables, and what it hears."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.inbox import Inbox
from vicinal.nodes.node import Node
from vicinal.nodes.samplers.layout import Layout, Shape, Share
from vicinal.nodes.samplers.packing import Words


class Hearing:
    """Decides whether a vertex has heard enough to move.

    Holding still while any neighbour is unheard is what keeps the law exact under faults.
    """

    def __init__(self, node: Node, stale: bool) -> None:
        self._node, self._stale = node, stale
        self._last: dict[Any, tuple[int, Any]] = {}

    def complete(self, inbox: Inbox) -> dict[Any, Any] | None:
        """Each neighbour's message of the round that just ended, or None if one is missing."""
        node = self._node
        if self._stale:
            self.remember(inbox)
            heard = {u: self._last[u][1] for u in node.neighbors if u in self._last}
        else:
            now = node.round - 1
            heard = {u: message for u, sent, message in inbox.deliveries if sent == now}
        if len(heard) < len(node.neighbors):
            return None
        node.store["turns"] += 1
        return {u: heard[u] for u in node.neighbors}  # in this order, however they arrived

    def remember(self, inbox: Inbox) -> None:
        for sender, sent, message in inbox.deliveries if self._stale else ():
            if sent > self._last.get(sender, (-1,))[0]:
                self._last[sender] = sent, message


class Heard(NamedTuple):
    """A row for each neighbour's message, which starts with its values."""

    rows: Words
    twin_rows: Words | None  # with the twins' values instead; None if no twin here differs


class Site:
    """`values` and `twins` are changed in place, since `node.store` holds the same arrays."""

    def __init__(self, node: Node, chains: int, width: int, stale: bool) -> None:
        share: Share = node.attrs["share"]
        self.node, self.chains, self.width = node, chains, width
        self.round = node.round  # of the step under way
        self.values: Words = node.store["values"]
        self.twins: Any = node.store["twins"]  # None while they all equal the values
        self.shape = Shape(share)
        self._layout = Layout([share], np.arange(len(node.neighbors)))
        self.own = self._layout.vertices[0]
        self._hearing = Hearing(node, stale)

    @cached_property
    def tallies(self) -> NDArray[np.uint64]:
        """For each edge and then each factor: its coin's flips, its passes, and a checksum."""
        coins = self.own["degree"] + self.own["factor_count"]
        return self.node.store.setdefault("tallies", np.zeros((coins, 3), np.uint64))

    async def exchange(self, message: bytes) -> Heard | None:
        """One round. None if the vertex must hold still."""
        return self._heard(await self.node.exchange(self._with_twins(message)), len(message))

    async def listen(self) -> Heard | None:
        """The same for the neighbours' values, with nothing sent."""
        return self._heard(await self.node.exchange(), self.values.nbytes)

    async def send_values(self, receivers: Sequence[Any]) -> None:
        message = self._with_twins(self.values.tobytes()) if receivers else b""
        if len(receivers) == len(self.node.neighbors):
            inbox = await self.node.exchange(message)  # encoded once for all
        else:
            inbox = await self.node.exchange(to=dict.fromkeys(receivers, message))
        self._hearing.remember(inbox)

    def copies(self, heard: Heard) -> list[tuple[Words, Words]]:
        """The values with the rows that they heard; and the same of the twins, if any differ."""
        if heard.twin_rows is None:
            return [(self.values, heard.rows)]
        return [(self.values, heard.rows), (self.twins, heard.twin_rows)]

    def end_step(self) -> None:
        self.round += 1
        if self.twins is not None:
            if self.twins.tobytes() == self.values.tobytes():
                self.twins = None
            else:
                self.node.store["last_apart"] = self.round
            self.node.store["twins"] = self.twins

    def _with_twins(self, message: bytes) -> bytes:
        return message if self.twins is None else message + self.twins.tobytes()

    def _heard(self, inbox: Inbox, size: int) -> Heard | None:
        if (heard := self._hearing.complete(inbox)) is None:
            return None
        messages, shape = heard.values(), (len(heard), size // 8)
        joined = b"".join(messages)
        if self.twins is None:
            if len(joined) <= size * len(heard):
                return Heard(np.frombuffer(joined, np.uint64).reshape(shape), None)
            self.twins = self.values.copy()
        rest = slice(self.values.nbytes, size)
        own = b"".join([message[:size] for message in messages])
        twin = b"".join([m[size:] + m[rest] if len(m) > size else m for m in messages])
        return Heard(*(np.frombuffer(rows, np.uint64).reshape(shape) for rows in (own, twin)))
