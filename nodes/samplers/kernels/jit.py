"""numba, and the types of the kernels' arguments."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from vicinal.nodes.samplers.layout import VERTEX


@contextmanager
def _without_scipy() -> Iterator[None]:
    """numba imports scipy when it can, for linear algebra that no kernel uses."""
    if "scipy" in sys.modules:
        yield
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy"]


with _without_scipy():
    import numba
    from llvmlite import ir  # type: ignore[import-untyped]
    from numba import types
    from numba.core import event
    from numba.extending import intrinsic

    from vicinal.nodes.samplers.kernels.numba_internals import inlined, use_cache

INT, KEY, FLOAT = types.int64, types.uint64, types.float64
WORDS = types.uint64[::1]


def const(item: Any, dimensions: int = 1) -> Any:
    """The type of a contiguous array that a kernel only reads."""
    return types.Array(item, dimensions, "C", readonly=True)


ROWS, INTS, FLOATS = const(types.uint64, 2), const(INT), const(FLOAT)
OWN, SCRATCH = numba.from_dtype(VERTEX), types.float64[::1]


class _Notice(event.Listener):
    """Explains the wait, once, on a terminal. A kernel that is in the cache causes no event."""

    given = False

    def on_start(self, _: Any) -> None:
        if not _Notice.given and os.isatty(2):
            _Notice.given = True
            clear_line = "\r\x1b[K"  # which may hold the launcher's progress bar
            os.write(2, f"{clear_line}compiling this chain's kernels for first use\n".encode())

    def on_end(self, _: Any) -> None:
        pass


def kernel(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, so that it happens once, before the workers are forked."""

    def compile_now(function: Callable[..., Any]) -> Any:
        with _without_scipy(), event.install_listener("numba:compile", _Notice()):
            dispatcher = numba.njit(error_model="numpy")(function)
            use_cache(dispatcher, _fingerprint(function))
            dispatcher.compile(argument_types)
            dispatcher.disable_compile()
        return dispatcher

    return compile_now


def _fingerprint(kernel: Any) -> str:
    """Of all that is compiled into a kernel: its file, its helpers' files, and their constants."""
    functions, files, constants = [kernel], {__file__}, [sys.version, numba.__version__]
    for function in functions:
        files.add(function.__code__.co_filename)
        for name in function.__code__.co_names:
            value = function.__globals__.get(name)
            value = getattr(value, "py_func", value)  # one kernel may call another
            if isinstance(value, FunctionType) and value not in functions:
                functions.append(value)
            elif isinstance(value, Number | tuple | np.dtype):
                constants.append(repr(value))
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    return hashlib.sha256(repr(constants).encode() + sources).hexdigest()


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It may not allocate, so it counts no references."""
    return inlined(function, counts_references=False)


def view(function: Callable[..., Any]) -> Any:
    """A helper that returns an array, which numba allows only where it counts references."""
    return inlined(function, counts_references=True)


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """A helper that is written for LLVM's builder, since numba has no operator for it."""

    def define(generate: Callable[..., Any]) -> Any:
        def typed(_: Any, a: Any, b: Any) -> Any:
            return signature, lambda _, builder, __, arguments: generate(builder, *arguments)

        return intrinsic(typed)

    return define


@_instruction(FLOAT(INT, INT))
def float_at(builder: Any, address: Any, offset: Any) -> Any:
    """Reads a table where it lies.

    A list of arrays would be slow to pass, and joining them would copy a shared table per vertex.
    """
    pointer = builder.inttoptr(builder.add(address, offset), ir.DoubleType().as_pointer())
    return builder.load(pointer)


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.voidptr(INT), generate


@view
def array_at(address: Any, count: Any, kind: Any) -> Any:
    return numba.carray(_pointer(address), count, kind)  # type: ignore[call-arg]


# numba's `*` widens to 64 bits, at a third of the speed in a vector loop.
@_instruction(types.uint32(types.uint32, types.uint32))
def times32(builder: Any, a: Any, b: Any) -> Any:
    return builder.mul(a, b)


@_instruction(types.uint16(types.uint16, types.uint16))
def times16_high(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.IntType(32)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, wide(16)), a.type)
