"""A vertex's values in all chains as 64-bit words, which is also how they travel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def width_for(q: int) -> int:
    """Bits per value, when no vertex has more than q values."""
    return 1 if q <= 2 else 8 if q <= 256 else 16


def word_count(chains: int, width: int) -> int:
    return -(-chains * width // 64)


def pack(values: NDArray[Any], width: int) -> Words:
    words = np.zeros(word_count(len(values), width), dtype=np.uint64)
    items = np.packbits(values, bitorder="little") if width == 1 else values
    words.view(np.uint16 if width == 16 else np.uint8)[: len(items)] = items
    return words


def unpack(data: bytes | Words, chains: int, width: int) -> NDArray[Any]:
    items = np.frombuffer(memoryview(data), np.uint16 if width == 16 else np.uint8)  # type: ignore[arg-type]
    return np.unpackbits(items, count=chains, bitorder="little") if width == 1 else items[:chains]
