"""Whether a vertex has heard enough to move."""

from typing import Any

from vicinal.nodes.inbox import Inbox
from vicinal.nodes.node import Node


class Hearing:
    """Holding still while any neighbour is unheard is what keeps the law exact under faults."""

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
        node.store["turns"][0] += 1
        return {u: heard[u] for u in node.neighbors}  # in this order, however they arrived

    def remember(self, inbox: Inbox) -> None:
        for sender, sent, message in inbox.deliveries if self._stale else ():
            if sent > self._last.get(sender, (-1,))[0]:
                self._last[sender] = sent, message
