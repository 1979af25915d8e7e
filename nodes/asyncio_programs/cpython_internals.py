"""The one place that changes CPython's built-in functions and types from inside.

Setting `time.monotonic` would miss every `from time import monotonic`, default argument and
`default_factory` from before, and which those are depends on the placement. So the function
object itself is made to call ours. tests/test_library_internals.py checks the layout.
"""

import ctypes
import gc
from collections.abc import Callable
from functools import cache
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from vicinal.errors import InputError

# For each calling convention, a function of the C API with that signature which calls `self`.
_CALLERS = {
    0x01: "PyObject_CallObject",  # METH_VARARGS
    0x03: "PyObject_Call",  # METH_VARARGS | METH_KEYWORDS
    0x04: "PyObject_CallObject",  # METH_NOARGS
    0x08: "PyObject_CallOneArg",  # METH_O
    0x82: "PyObject_Vectorcall",  # METH_FASTCALL | METH_KEYWORDS
}
_CONVENTION = 0x28F  # the bits of the flags that say which

_api = ctypes.PyDLL(None)
_api.PyCFunction_NewEx.restype = ctypes.py_object
_api.PyCFunction_NewEx.argtypes = [ctypes.c_void_p, ctypes.py_object, ctypes.py_object]
_api.PyType_Modified.restype = None
_api.PyType_Modified.argtypes = [ctypes.py_object]


class _MethodDef(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_void_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_void_p),
    ]


class Redirection:
    """Of one built-in function. Keep it for good: another thread may be inside a call."""

    def __init__(self, builtin: Any, make: Callable[[Any], Callable[..., Any]]) -> None:
        """`make` is given a copy of the function as it is, and returns what takes its place."""
        self._builtin = builtin
        # A PyCFunctionObject begins with its PyMethodDef and its `self`.
        self._fields: Any = (ctypes.c_size_t * 2).from_address(id(builtin) + object.__basicsize__)
        self._usual = definition, owner = self._fields[:]
        old = _MethodDef.from_address(definition) if owner == id(builtin.__self__) else None
        if old is None or old.flags & _CONVENTION not in _CALLERS:
            raise InputError(f"on_asyncio cannot take over {builtin!r} in this build of Python")
        self.real = _api.PyCFunction_NewEx(definition, builtin.__self__, builtin.__module__)
        ours = make(self.real)
        caller = ctypes.cast(getattr(_api, _CALLERS[old.flags & _CONVENTION]), ctypes.c_void_p)
        self._definition = _MethodDef(old.name, caller, old.flags, old.doc)
        # A module, so that the function is still shown and pickled by its name.
        kind = type("Redirected", (ModuleType,), {"__call__": staticmethod(ours)})
        self._owner = kind(builtin.__module__ or "builtins")

    def apply(self) -> None:
        self._fields[:] = [ctypes.addressof(self._definition), id(self._owner)]

    def undo(self) -> None:
        self._fields[:] = self._usual


_FORWARDER = """
def outer({cells}):
    def forward(*arguments, _redirected_to, **keywords):
        return _redirected_to(*arguments, **keywords)
        [{cells}]
    return forward
"""


@cache
def _forwarding_code(cells: int) -> CodeType:
    """A function takes only code with as many free variables as its closure has cells."""
    names: dict[str, Any] = {}
    exec(_FORWARDER.format(cells=", ".join(f"cell{k}" for k in range(cells))), names)
    code: CodeType = names["outer"](*range(cells)).__code__
    return code


class CodeRedirection:
    """The same for a function that is written in Python: its code is exchanged."""

    def __init__(self, function: Any, make: Callable[[Any], Callable[..., Any]]) -> None:
        self._function, code, name = function, function.__code__, function.__name__
        self.real = FunctionType(
            code, function.__globals__, name, function.__defaults__, function.__closure__
        )
        self.real.__kwdefaults__ = function.__kwdefaults__
        # It stays, for a call that another thread has begun; the real code does not look at it.
        ours = {"_redirected_to": make(self.real)}
        function.__kwdefaults__ = (function.__kwdefaults__ or {}) | ours
        self._code = _forwarding_code(len(code.co_freevars))

    def apply(self) -> None:
        self._function.__wrapped__ = self.real  # for `inspect.signature`
        self._function.__code__ = self._code

    def undo(self) -> None:
        self._function.__code__ = self.real.__code__
        del self._function.__wrapped__


def set_on_builtin_type(kind: type, name: str, value: Any) -> None:
    gc.get_referents(vars(kind))[0][name] = value
    _api.PyType_Modified(kind)


def methods_bound_to(*kinds: type) -> list[Any]:
    """The objects like `datetime.now` that something holds."""
    if frozen := gc.get_freeze_count():
        gc.unfreeze()
    found = [item for item in gc.get_referrers(*kinds) if type(item) is BuiltinFunctionType]
    if frozen:
        gc.freeze()
    return found
