"""Each vertex's values in all chains as a row of 64-bit words, which is also how they travel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]

GROUP = 64  # chains that vector instructions take at once
FEW = 3  # so few chains are quicker one by one


class Packing(NamedTuple):
    chains: int
    width: int  # bits per value

    @classmethod
    def of(cls, chains: int, q: int) -> "Packing":
        """When no vertex has more than q values."""
        return cls(chains, 1 if q <= 2 else 8 if q <= 256 else 16)

    @property
    def groups(self) -> int:
        return -(-self.chains // GROUP)

    @property
    def words(self) -> int:
        """Of a row. A vector instruction reads a whole group, so the last one is filled up."""
        return 1 if self.chains <= FEW else self.groups * self.width

    @property
    def value_type(self) -> Any:
        return np.uint16 if self.width == 16 else np.uint8

    def pack(self, values: NDArray[Any]) -> Words:
        """From a row for each vertex, with a value for each chain or one for all."""
        items = np.zeros((len(values), 64 * self.words // self.width), self.value_type)
        items[:, : self.chains] = values
        if self.width == 1:
            items = np.packbits(items, axis=1, bitorder="little")
        return items.view(np.uint64)

    def unpack(self, rows: Words) -> NDArray[Any]:
        items = np.ascontiguousarray(rows).view(self.value_type)
        if self.width == 1:
            return np.unpackbits(items, axis=1, count=self.chains, bitorder="little")
        return items[:, : self.chains]
