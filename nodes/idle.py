"""`Idle`: a host's vertices that sleep or listen, and the round in which each goes on."""

import math
from collections.abc import Iterable

FOREVER = 2**62  # as a round to wait until; arrays hold rounds as int64


class Idle:
    """Vertices go by position. One that is here sends nothing, and is not resumed."""

    def __init__(self) -> None:
        self.until: dict[int, int] = {}  # each goes on when `node.round` is that
        self.listening: set[int] = set()
        self.charged_until = 0.0  # all their batteries are known to last until this round
        self._due: dict[int, set[int]] = {}  # by round

    @property
    def earliest(self) -> float:
        return min(self._due, default=math.inf)

    def add(self, position: int, until: int, listening: bool) -> None:
        self.until[position], self.charged_until = until, 0
        self._due.setdefault(until, set()).add(position)
        if listening:
            self.listening.add(position)

    def remove(self, positions: Iterable[int]) -> None:
        """Those of them that are idle."""
        for position in self.until.keys() & positions:
            until = self.until.pop(position)
            self.listening.discard(position)
            self._due[until].remove(position)
            if not self._due[until]:
                del self._due[until]

    def remove_due(self, round: int) -> None:
        for position in self._due.pop(round, ()):
            del self.until[position]
            self.listening.discard(position)
