"""Each vertex gets its own copy of its inputs, so that none can reach another through them."""

from copy import deepcopy
from typing import Any

import numpy as np

_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes, range})


def own_copy(values: dict[str, Any]) -> dict[str, Any]:
    """Read-only arrays are shared, so that a table is stored once per worker."""
    if _IMMUTABLE.issuperset(map(type, values.values())):
        return dict(values)
    return deepcopy(values, _read_only_arrays(values))


def _read_only_arrays(value: Any) -> dict[int, Any]:
    """Those inside the value's containers, by id: as a memo, `deepcopy` takes them as copied."""
    arrays, pending, seen = {}, [value], set()
    for item in pending:
        if isinstance(item, np.ndarray) and not item.flags.writeable:
            arrays[id(item)] = item
        elif isinstance(item, dict | list | tuple) and id(item) not in seen:
            seen.add(id(item))
            pending += item.values() if isinstance(item, dict) else item
    return arrays
