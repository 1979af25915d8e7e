"""One host's count of what happened to each message, kept per slot."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from vicinal.nodes.protocol import Numbers, Report, SlotCounts, WireCount

_FOLD_AT = 1 << 14


class Counts:
    def __init__(self, slots: int) -> None:
        self.wire: Counter[tuple[str, str]] = Counter()
        self._slots = slots
        self._counts: dict[tuple[str, str, bool], Numbers] = {}
        self._sizes: list[int] = []  # of rounds in which everything was delivered

    def add(self, counter: str, counts: Any, cause: str = "", outgoing: bool = False) -> None:
        """Count, per slot, the messages that came to it, or if `outgoing`, that left from it."""
        column = self._column(counter, cause, outgoing)
        column += counts

    def add_one(self, counter: str, slot: int, cause: str = "") -> None:
        self._column(counter, cause, False)[slot] += 1

    def all_delivered(self, payloads: Sequence[bytes]) -> int:
        """Count a round without faults, and give its bytes. numpy sees many rounds at once."""
        sizes = list(map(len, payloads))
        self._sizes += sizes
        if len(self._sizes) >= _FOLD_AT:
            self._fold()
        return sum(sizes)

    def take(self) -> Report:
        """The counts since the last call."""
        self._fold()
        counts = [SlotCounts(*key, _narrowed(column)) for key, column in self._counts.items()]
        wire = [WireCount(*key, count) for key, count in self.wire.items()]
        self._counts = {}
        self.wire.clear()
        return {"counts": counts, "wire": wire}

    def _column(self, counter: str, cause: str, outgoing: bool) -> Numbers:
        key = counter, cause, outgoing
        if key not in self._counts:
            self._counts[key] = np.zeros(self._slots, np.int64)
        return self._counts[key]

    def _fold(self) -> None:
        if self._sizes:
            sizes = np.fromiter(self._sizes, np.int64, len(self._sizes)).reshape(-1, self._slots)
            self._sizes = []
            messages = np.count_nonzero(sizes, axis=0)
            self.add("sent", messages)
            self.add("delivered", messages)
            self.add("bytes", sizes.sum(axis=0))


def _narrowed(counts: Numbers) -> Numbers:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
