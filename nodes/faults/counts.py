"""One host's count of what happened to each message, kept per slot."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from vicinal.nodes.faults.tally import Tally
from vicinal.nodes.protocol import Numbers, Report, SlotCounts, WireCount

_FOLD_AT = 1 << 14


class Counts:
    def __init__(self, slots: int) -> None:
        self.wire: Counter[tuple[str, str]] = Counter()
        self._slots = slots
        self._counts: dict[tuple[str, str, bool], Tally] = {}
        self._sizes: list[int] = []  # of rounds in which everything was delivered

    def add(
        self,
        counter: str,
        slots: Numbers | None,
        counts: Any = 1,
        cause: str = "",
        outgoing: bool = False,
    ) -> None:
        """Count the messages that came to these slots or to all; if `outgoing`, that left them."""
        key = counter, cause, outgoing
        if key not in self._counts:
            self._counts[key] = Tally(self._slots)
        self._counts[key].add(slots, counts)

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
        counts = [SlotCounts(*key, *tally.packed()) for key, tally in self._counts.items()]
        wire = [WireCount(*key, count) for key, count in self.wire.items()]
        self._counts = {}
        self.wire.clear()
        return {"counts": counts, "wire": wire}

    def _fold(self) -> None:
        if self._sizes:
            sizes = np.fromiter(self._sizes, np.int64, len(self._sizes)).reshape(-1, self._slots)
            self._sizes = []
            messages = np.count_nonzero(sizes, axis=0)
            self.add("sent", None, messages)
            self.add("delivered", None, messages)
            self.add("bytes", None, sizes.sum(axis=0))
