"""Users' values as JSON and as spreadsheet cells."""

import json
import math
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from vicinal.typed.classes import taken_apart
from vicinal.typed.heads import ENUM
from vicinal.typed.stand_in import StandIn

_FRAMES = 3 * 1024  # a sendable value has at most 1,024 levels
_limit = threading.RLock()


@contextmanager
def room_to_nest() -> Iterator[None]:
    """Lets recursive code, such as `repr` and `json`, reach the bottom of any sendable value."""
    with _limit:
        before = sys.getrecursionlimit()
        sys.setrecursionlimit(before + _FRAMES)
        try:
            yield
        finally:
            sys.setrecursionlimit(before)


def plain(value: Any) -> Any:
    """A readable, strict-JSON form of a value. It does not keep types; the codec does."""
    with room_to_nest():
        return _plain(value)


def json_text(value: Any) -> str:
    with room_to_nest():
        return json.dumps(_plain(value))


def named_parts(value: Any) -> dict[str, Any] | str | None:
    """A user's dataclass or named tuple as a map, and an enum member as text; or else None."""
    kind = type(value)
    own = kind is not StandIn and kind.__module__.partition(".")[0] in ("builtins", "vicinal")
    if own or not (parts := taken_apart(value)):
        return None
    head, fields = parts
    if head.sort != ENUM:
        return {"__type__": head.name, **fields}
    return f"{head.name}.{fields['name']}" if fields["name"] else f"{head.name}({fields['value']})"


def _key(key: Any) -> str:
    parts = named_parts(key)
    if isinstance(parts, dict):  # as a stand-in shows it, whether or not the class is loaded
        name = parts.pop("__type__")
        return f"{name}({', '.join(f'{field}={item!r}' for field, item in parts.items())})"
    return parts or str(key)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    value = named_parts(value) or value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int) and value.bit_length() > 14_000:  # too long for Python to print
        return hex(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        keys = [_key(key) for key in value]
        if len(set(keys)) < len(keys):  # such as 1 and "1"
            keys = [repr(key) for key in value]
        return {key: _plain(item) for key, item in zip(keys, value.values(), strict=True)}
    if isinstance(value, set | frozenset):
        return sorted([_plain(item) for item in value], key=repr)
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.hex() if isinstance(value, bytes) else str(value)


def cell(value: Any) -> Any:
    """A CSV cell that a spreadsheet will not run as a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return value
