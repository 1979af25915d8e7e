"""Quick copies of a user's value, in which code and whatever cannot change stay shared."""

import copyreg
import ctypes
import dataclasses
import functools
import io
import logging
import mmap
import operator
import pickle
import socket
import struct
import sys
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Executor
from enum import Enum
from itertools import accumulate
from types import (
    BuiltinFunctionType,
    FunctionType,
    MappingProxyType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    NoneType,
)
from typing import Any

import numpy as np

from vicinal.modules import is_users_own

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
CACHED = type(functools.cache(len))

_CODE = (FunctionType, type, ModuleType)
DESCRIPTORS = (
    staticmethod,
    classmethod,
    property,
    functools.cached_property,
    functools.singledispatchmethod,
)
_METHODS = (MethodType, BuiltinFunctionType, MethodWrapperType)
_UNCHANGING = (np.ufunc, struct.Struct, logging.Logger, type(...), type(NotImplemented))
# These stand for something outside Python, which forked processes would share as well.
RESOURCES = (
    *(io.IOBase, socket.socket, mmap.mmap, np.memmap, ctypes.CDLL, logging.Handler),
    *(type(threading.Lock()), type(threading.RLock()), threading.Thread, Executor),
)
_WRITTEN_IN_C = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_LONG_TEXT = 64


def is_library(name: str, file: str | None) -> bool:
    """Whether the module of this name and file is ours, Python's or installed: not the user's."""
    top = name.partition(".")[0]
    if top in ("vicinal", "numpy") or top in sys.stdlib_module_names:
        return True
    return bool(file) and not is_users_own(name, file)


def from_library(kind: type) -> bool:
    name = kind.__module__
    if not isinstance(name, str) or name.startswith("_cython") or kind.__flags__ & _WRITTEN_IN_C:
        return True  # their modules may have no file, like a notebook's
    return is_library(name, getattr(sys.modules.get(name), "__file__", None))


class Singletons:
    """Finds the objects that libraries keep in their own modules, such as `os.environ`."""

    def __init__(self) -> None:
        self._by_type: dict[type, dict[int, tuple[ModuleType, str]]] = {}

    def find(self, value: Any) -> tuple[ModuleType, str] | None:
        kind = type(value)
        if kind not in self._by_type:
            names = accumulate(str(kind.__module__).split("."), "{}.{}".format)
            modules = filter(None, map(sys.modules.get, names)) if from_library(kind) else ()
            self._by_type[kind] = {
                id(item): (module, name)
                for module in modules
                for name, item in list(vars(module).items())
                if type(item) is kind and module.__name__ != "builtins"
            }
        return self._by_type[kind].get(id(value))


def reduce_special(value: Any, singletons: Singletons, bases: Collection[int]) -> Any:
    """How to rebuild what pickling would get wrong. `bases` has the arrays whose views stay so."""
    kind = type(value)
    if kind is CACHED:  # it starts empty
        return _cached, (value.__wrapped__, value.cache_parameters())
    if kind is MethodType and singletons.find(value.__self__):  # `random.seed` is the vertex's
        return getattr, (value.__self__, value.__name__)
    if kind is MethodType:
        return MethodType, (value.__func__, value.__self__)
    if kind is np.ndarray and id(value.base) in bases:
        offset = value.ctypes.data - value.base.ctypes.data
        return np.ndarray, (value.shape, value.dtype, value.base, offset, value.strides)
    if _answers_any_name(kind):  # an empty one would recurse when asked for `__setstate__`
        return object.__new__, (kind,), vars(value), None, None, _fill
    return NotImplemented


def _answers_any_name(kind: type) -> bool:
    plain = kind.__reduce_ex__ is object.__reduce_ex__ and kind.__reduce__ is object.__reduce__
    if not (plain and hasattr(kind, "__getattr__")) or hasattr(kind, "__setstate__"):
        return False
    in_python = all(base.__module__ != "builtins" for base in kind.__mro__[:-1])
    return in_python and not any(vars(base).get("__slots__") for base in kind.__mro__)


def _fill(value: Any, attributes: dict[str, Any]) -> None:
    vars(value).update(attributes)


def shared_bases(objects: Iterable[Any]) -> set[int]:
    """The arrays whose memory several of these objects show."""
    arrays = [item for item in objects if type(item) is np.ndarray and not item.dtype.hasobject]
    bases = [array.base if type(array.base) is np.ndarray else array for array in arrays]
    counts = Counter(id(base) for base in bases if base.flags.forc)
    return {base for base, count in counts.items() if count > 1}


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class Template(pickle.Pickler):
    """A value, pickled once so that each copy is made at the speed of C.

    Pickling also shows what the value holds. Objects whose id is in `keep` are never copied.
    """

    def __init__(self, value: Any, keep: Collection[int] = (), bases: Collection[int] = ()) -> None:
        file = io.BytesIO()
        super().__init__(file, protocol=5)
        self.code: dict[int, Any] = {}  # functions, classes and modules
        self.mutable: dict[int, Any] = {}  # what each copy has anew
        self.constants: dict[type, Any] = {}  # one of each library type that needs no copy
        self.size = 0  # about the bytes of a copy
        self.has_resources = False
        self.uncopyable: str | None = None  # the type of something in it, which copies share
        self._keep, self._bases, self._singletons = keep, bases, Singletons()
        self._numbers: dict[int, int] = {}
        self._referred: list[tuple[Any, Callable[[Any], Any] | None]] = []  # with how to copy it
        try:
            self.dump(value)
        except (pickle.PicklingError, RecursionError):
            self.uncopyable, self.mutable = type(value).__name__, {}
        self.clear_memo()
        self._value, self._data = value, file.getvalue()

    def copy(self) -> Any:
        if not self.mutable:
            return self._value
        return _Copier(self._data, self._referred).load()

    def copies_exactly(self) -> bool:
        """Some objects cannot be unpickled, and the copy of a set may have another order."""
        sets = (item for item in self.mutable.values() if type(item) is set)
        try:
            self.copy()
        except Exception:
            return False
        if sys.flags.hash_randomization:  # the order of strings is arbitrary anyway
            sets = (item for item in sets if str not in map(type, item))
        return all(list(item) == list(item.copy()) for item in sets)

    def persistent_id(self, value: Any) -> int | None:
        kind = type(value)
        if kind in ATOMS and (kind not in (str, bytes) or len(value) < _LONG_TEXT):
            self.size += 8
            return None
        if (number := self._numbers.get(id(value))) is not None or id(value) in self.mutable:
            return number
        if id(value) in self._keep or self._is_constant(value):
            return self._refer(value, None)
        if kind is tuple or kind is frozenset:
            return None
        self.mutable[id(value)] = value
        if kind is np.ndarray and not value.dtype.hasobject and id(value.base) not in self._bases:
            self.size += value.nbytes
            return self._refer(value, np.copy)
        self.size += sys.getsizeof(value) if kind.__module__ == "builtins" else 100
        if kind in (dict, list, set) and self._all_constant(value):
            return self._refer(value, kind.copy)
        return None

    def reducer_override(self, value: Any) -> Any:
        if type(value) is MappingProxyType:
            return MappingProxyType, (dict(value),)
        if (reduced := reduce_special(value, self._singletons, self._bases)) is not NotImplemented:
            return reduced
        if type(value) in copyreg.dispatch_table:
            return NotImplemented
        try:
            return value.__reduce_ex__(4)
        except Exception:
            self.uncopyable = self.uncopyable or type(value).__name__
            self.mutable.pop(id(value), None)
            self._refer(value, None)
            return operator.getitem, ((value,), 0)

    def _refer(self, value: Any, copy: Callable[[Any], Any] | None) -> int:
        self._numbers[id(value)] = len(self._referred)
        self._referred.append((value, copy))
        return len(self._referred) - 1

    def _all_constant(self, items: Any) -> bool:
        groups = (items, items.values()) if isinstance(items, dict | MappingProxyType) else [items]
        return all(ATOMS.issuperset(map(type, g)) or all(map(self._is_constant, g)) for g in groups)

    def _is_constant(self, value: Any) -> bool:
        kind = type(value)
        if kind in ATOMS or kind is object:
            return True
        if kind in (dict, list, set, CACHED) or issubclass(kind, io.StringIO | io.BytesIO):
            return False
        if kind.__module__ == "unittest.mock" and callable(value):
            return False
        if issubclass(kind, _CODE):
            self.code[id(value)] = value
            return True
        if issubclass(kind, RESOURCES):
            self.has_resources = True
            return True
        if issubclass(kind, np.ndarray):
            return not value.flags.writeable
        if issubclass(kind, _METHODS):
            return isinstance(value.__self__, (*_CODE, NoneType)) and self._all_constant(
                [getattr(value, "__func__", None), value.__self__]
            )
        if issubclass(kind, DESCRIPTORS):
            return self._all_constant(list(wrapped_by(value)))
        self.code[id(kind)] = kind
        if issubclass(kind, tuple | frozenset | MappingProxyType):
            return not getattr(value, "__dict__", None) and self._all_constant(value)
        if dataclasses.is_dataclass(kind) and vars(kind).get("__hash__") and _is_frozen(value):
            return self._all_constant([getattr(value, f.name) for f in dataclasses.fields(kind)])
        if not from_library(kind):
            return issubclass(kind, Enum)
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):  # such as numba's
            return self._is_constant(value.__wrapped__)
        if kind.__module__ == "ctypes" and callable(value):
            self.has_resources = True
            return True
        by_value = kind.__hash__ not in (None, object.__hash__)
        if by_value or issubclass(kind, _UNCHANGING) or kind.__module__ == "typing":
            self.constants[kind] = value
            return True
        return bool(self._singletons.find(value))


class _Copier(pickle.Unpickler):
    def __init__(self, data: bytes, referred: list[tuple[Any, Any]]) -> None:
        super().__init__(io.BytesIO(data))
        self._referred = referred
        self._copies: dict[int, Any] = {}

    def persistent_load(self, number: int) -> Any:
        value, copy = self._referred[number]
        if copy and number not in self._copies:
            self._copies[number] = copy(value)
        return self._copies[number] if copy else value


def wrapped_by(wrapper: Any) -> Iterator[Any]:
    names = "__func__", "__wrapped__", "func", "fget", "fset", "dispatcher"
    return filter(None, (getattr(wrapper, name, None) for name in names))


def _is_frozen(record: Any) -> bool:
    return bool(record.__dataclass_params__.frozen)


def own_copy(values: dict[Any, Any]) -> dict[Any, Any]:
    """One copy. Read-only arrays are shared, so that a table is stored once per worker."""
    if ATOMS.issuperset(map(type, values.values())):
        return dict(values)
    copied: dict[Any, Any] = Template(values).copy()
    return copied
