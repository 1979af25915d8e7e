"""A vertex's values in all chains as 64-bit words, which is also how they travel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def width_for(q: int) -> int:
    """Bits per value, when no vertex has more than q values."""
    return 1 if q <= 2 else 4 if q <= 16 else 8 if q <= 256 else 16


def word_count(chains: int, width: int) -> int:
    return -(-chains * width // 64)


def pack(values: NDArray[Any], width: int) -> Words:
    """The first chain takes the lowest bits."""
    items = np.zeros(word_count(len(values), width) * 64 // width, value_type(width))
    items[: len(values)] = values
    if width == 1:
        items = np.packbits(items, bitorder="little")
    elif width == 4:
        items = items[::2] | items[1::2] << 4
    return items.view(np.uint64)


def unpack(words: Words, chains: int, width: int) -> NDArray[Any]:
    items = words.view(value_type(width))
    if width == 1:
        items = np.unpackbits(items, bitorder="little")
    elif width == 4:
        items = np.column_stack([items & 15, items >> 4]).ravel()
    return items[:chains]


def value_type(width: int) -> Any:
    return np.uint16 if width == 16 else np.uint8
