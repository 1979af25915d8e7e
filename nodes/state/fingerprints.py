"""A hash of a value's content that is the same in every process, to tell whether it has changed."""

import copyreg
import io
from collections.abc import Collection, Iterable
from hashlib import blake2b
from struct import Struct
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from vicinal.nodes.state.copies import ATOMS, CACHED, DESCRIPTORS, RESOURCES, Singletons, wrapped_by
from vicinal.nodes.state.reach import read


def fingerprint(value: Any, skip: Collection[int] = ()) -> bytes:
    """Classes and modules count by name, and objects whose id is in `skip` not at all."""
    return _digest(value, dict.fromkeys(skip), Singletons())


def kind_of(value: Any) -> str:
    name = f" {value.name!r}" if isinstance(value, io.IOBase) and hasattr(value, "name") else ""
    return type(value).__name__ + name


def _digest(value: Any, seen: dict[int, Any], singletons: Singletons) -> bytes:
    digest, pending = blake2b(digest_size=16), [value]
    for item in pending:
        kind = type(item)
        if kind in ATOMS:
            digest.update((hex(item) if kind is int else ascii(item)).encode() + b",")
        elif kind is np.ndarray and not item.dtype.hasobject and id(item) not in seen:
            digest.update(ascii((item.shape, item.dtype)).encode())
            digest.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
        elif kind in (set, frozenset) and id(item) not in seen:  # whose order may differ
            inside = seen if ATOMS.issuperset(map(type, item)) else seen | {id(item): item}
            own = (inside if inside is seen else dict(inside) for _ in item)
            pending += sorted(map(_digest, item, own, [singletons] * len(item)))
        elif kind is tuple or id(item) not in seen:  # Python may or may not reuse equal tuples
            if kind is not tuple:
                seen[id(item)] = item
            parts = list(_parts(item, singletons))
            digest.update(f"{kind.__name__}/{len(parts)}".encode())
            pending += parts
    return digest.digest()


def _parts(item: Any, singletons: Singletons) -> Iterable[Any]:
    kind = type(item)
    if kind in (list, tuple):
        return item
    if kind is dict:
        return [*item, *item.values()]
    if kind is CodeType:
        return item.co_code, item.co_consts, item.co_names, item.co_varnames
    if kind is FunctionType:
        cells = [read(cell, "cell_contents") for cell in item.__closure__ or ()]
        return item.__code__, item.__defaults__, item.__kwdefaults__, vars(item), cells
    if issubclass(kind, type | ModuleType):
        return getattr(item, "__module__", ""), item.__name__
    if kind is CACHED or issubclass(kind, DESCRIPTORS):
        return wrapped_by(item)
    if callable(item) and "__wrapped__" in getattr(item, "__dict__", ()):  # such as numba's
        return [item.__wrapped__]
    if found := singletons.find(item):
        return [found[1]]
    if issubclass(kind, RESOURCES) and not issubclass(kind, io.StringIO | io.BytesIO):
        return [kind_of(item)]
    try:
        reduced = copyreg.dispatch_table.get(kind, lambda _: item.__reduce_ex__(4))(item)
    except Exception:
        return [dict(item)] if kind is MappingProxyType else [item.format] if kind is Struct else []
    if isinstance(reduced, str):
        return [reduced]
    return *reduced[1:3], *(list(rest or ()) for rest in reduced[3:5])
