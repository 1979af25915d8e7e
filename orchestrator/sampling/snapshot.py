"""The state of all chains at one barrier, put together from the reports of their blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.models.tables import Integers
from vicinal.nodes.samplers.block import State
from vicinal.nodes.samplers.packing import Packing

_MOST_UNPACKED = 1 << 24  # values at a time


class Differences(NamedTuple):
    """How many values differ from their twins'."""

    by_chain: NDArray[np.int64]
    by_vertex: NDArray[np.int64]


@dataclass(frozen=True)
class Snapshot:
    round: int
    reports: list[State]  # each vertex is in the `_numbers` of one
    down: list[int]  # crashed vertices, whose state is what they last held
    packing: Packing

    @cached_property
    def numbers(self) -> Integers:
        """The vertices, in the order of the reports."""
        return self.joined("_numbers")

    def joined(self, name: str) -> NDArray[Any]:
        parts = [report[name] for report in self.reports]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def by_vertex(self, name: str) -> NDArray[Any]:
        joined = self.joined(name)
        ordered = np.empty_like(joined)
        ordered[self.numbers] = joined
        return ordered

    @cached_property
    def states(self) -> Integers:
        """A row for each chain."""
        return self.packing.unpack(self.by_vertex("values")).T

    @cached_property
    def turns(self) -> Integers:
        """Under faults, for each vertex, the rounds so far in which it was free to move."""
        return self.by_vertex("turns")

    @cached_property
    def differences(self) -> Differences:
        chains = self.packing.chains
        found = Differences(np.zeros(chains, np.int64), np.zeros(len(self.numbers), np.int64))
        if "twins" in self.reports[0]:
            changes = self.joined("values") ^ self.joined("twins")
            rows, step = np.flatnonzero(changes.any(axis=1)), max(_MOST_UNPACKED // chains, 1)
            for some in np.split(rows, range(step, len(rows), step)):
                differs = self.packing.unpack(changes[some]) != 0
                found.by_chain[:] += differs.sum(axis=0, dtype=np.int32)
                found.by_vertex[self.numbers[some]] = np.count_nonzero(differs, axis=1)
        return found

    @property
    def unmet(self) -> NDArray[np.bool_]:
        """For each chain, whether its twin differs at any vertex."""
        return self.differences.by_chain > 0

    @property
    def met_in(self) -> int:
        """The number of rounds after which the last pair had met, if all have."""
        return int(self.joined("last_apart").max()) + 1
