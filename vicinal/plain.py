"""Users' values as JSON and as spreadsheet cells."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """A readable, strict-JSON form of a value. It does not keep types; the codec does."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int) and value.bit_length() > 14_000:  # too long for Python to print
        return hex(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        keys = [str(key) for key in value]
        if len(set(keys)) < len(keys):  # such as 1 and "1"
            keys = [repr(key) for key in value]
        return dict(zip(keys, map(plain, value.values()), strict=True))
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.hex() if isinstance(value, bytes) else str(value)


def cell(value: Any) -> Any:
    """A CSV cell that a spreadsheet will not run as a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return value
