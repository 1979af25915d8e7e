"""Randomness that several vertices derive alike, and the count of each edge's coin flips."""

import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vicinal.draws import digest

Size = int | tuple[int, ...] | None


class CoinCount(NamedTuple):
    slot: int
    flips: int
    passes: int
    checksum: int


class Coins:
    """One host's coins. The k-th draw on a secret in a round is a function of those three."""

    def __init__(self) -> None:
        self._round = -1
        self._calls: dict[Any, int] = {}
        self._flipped: dict[int, list[int]] = {}

    def draw(self, caller: Any, secret: Any, round: int, size: Size) -> Any:
        if round != self._round:
            self._round, self._calls = round, {}
        call = self._calls.get(caller, 0)
        self._calls[caller] = call + 1
        bits = digest(secret, round, call, size=32)
        if size is None:
            return (bits >> 203) * 2.0**-53
        # Setting the state of one generator is ten times cheaper than making a new one.
        self._generator.bit_generator.state = {
            "bit_generator": "PCG64DXSM",
            "state": {"state": bits >> 128, "inc": bits & (2**128 - 1) | 1},
            "has_uint32": 0,
            "uinteger": 0,
        }
        return self._generator.random(size)

    def rewind(self, callers: Iterable[Any]) -> None:
        for caller in callers:
            self._calls.pop(caller, None)

    def count(self, slot: int, round: int, verdicts: Any) -> None:
        tally = self._flipped.setdefault(slot, [slot, 0, 0, 0])
        verdicts = np.ascontiguousarray(verdicts)
        tally[1] += verdicts.size
        tally[2] += int(np.count_nonzero(verdicts))
        tally[3] += zlib.crc32(verdicts, round)  # equal counts alone could hide a disagreement

    def take_counts(self) -> list[CoinCount]:
        counts, self._flipped = list(map(CoinCount._make, self._flipped.values())), {}
        return counts

    @cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64DXSM(0))
