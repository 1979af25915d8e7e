"""Aggregates each edge's shared coin flips from its two ends."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from vicinal.topologies.graph import Label, Topology


class Flips(NamedTuple):
    flips: int
    passes: int


class EdgeCoins(dict[tuple[Label, ...], Flips]):
    """Holds each edge or factor that flipped coins once, and answers to any order of its ends."""

    def __missing__(self, ends: tuple[Label, ...]) -> Flips:
        if (found := self._reordered(ends)) is None:
            raise KeyError(ends)
        return found

    def __contains__(self, ends: Any) -> bool:
        return super().__contains__(ends) or self._reordered(ends) is not None

    def _reordered(self, ends: Any) -> Flips | None:
        if not isinstance(ends, tuple):
            return None
        if len(ends) <= 2:
            return self.get(ends[::-1])
        wanted = Counter(ends)
        return next((self[key] for key in self if len(key) > 2 and Counter(key) == wanted), None)


class CoinTally:
    def __init__(self, topology: Topology) -> None:
        self.returned_in = np.full(topology.n, -1)  # the round, for each vertex
        self._topology = topology
        self._ends: dict[int, tuple[int, ...]] = {}  # by slot: flips, passes, checksum

    def add(self, slot: int, counts: list[int]) -> None:
        before = self._ends.get(slot, (0, 0, 0))
        self._ends[slot] = tuple(map(sum, zip(before, counts, strict=True)))

    def edges(self) -> EdgeCoins:
        """Faults can keep one end from flipping; then the end that flipped more is counted."""
        return EdgeCoins((edge, Flips(*max(a, b)[:2])) for edge, a, b in self._both_ends())

    def disagreement(self) -> tuple[Label, str] | None:
        """An end that outlives the other cannot know that it flips alone, so it is let off."""
        number = self._topology.number
        for (u, v), a, b in self._both_ends():
            if a != b and (
                a[0] == b[0] or self.returned_in[number(u)] == self.returned_in[number(v)]
            ):
                return u, (
                    f"the ends of edge ({u!r}, {v!r}) disagree on their shared coins: {u!r} saw "
                    f"{a[1]:,} of {a[0]:,} flips pass, and {v!r} saw {b[1]:,} of {b[0]:,}"
                    f"{', but not the same ones' if a[:2] == b[:2] else ''}. Both ends must call "
                    "flip in the same rounds with the same p"
                )
        return None

    def _both_ends(self) -> list[tuple[tuple[Label, Label], tuple[int, ...], tuple[int, ...]]]:
        topology, nothing = self._topology, (0, 0, 0)
        firsts = sorted({min(slot, topology.opposite.item(slot)) for slot in self._ends})
        return [
            (
                (topology.labels[topology.owners[slot]], topology.labels[topology.indices[slot]]),
                self._ends.get(slot, nothing),
                self._ends.get(topology.opposite.item(slot), nothing),
            )
            for slot in firsts
        ]
