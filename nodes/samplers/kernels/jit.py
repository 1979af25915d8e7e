"""Compiling with numba."""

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
    from llvmlite.binding import add_symbol  # type: ignore[import-untyped]
    from numba import from_dtype as from_dtype
    from numba import types
    from numba.core import event

    from vicinal.nodes.samplers.kernels.numba_internals import c_function, inlined, use_cache

INT, VOID = types.int64, types.void
_ROUTINES: list[Any] = []  # keeps their addresses valid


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
    """A function that Python calls. It is compiled now, before any worker is forked."""

    def compile_now(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(error_model="numpy", nogil=True)(function)
        _compile(dispatcher, function, argument_types)
        dispatcher.disable_compile()
        return dispatcher

    return compile_now


def routine(result: Any, *argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """A long function that kernels call. Unlike a helper, it is compiled once for them all."""

    def compile_now(function: Callable[..., Any]) -> Any:
        compiled = c_function(function, result, argument_types)
        _compile(compiled, function)
        _ROUTINES.append(compiled)
        add_symbol(name := f"vicinal_{function.__name__}", compiled.address)
        return types.ExternalFunction(name, result(*argument_types))

    return compile_now


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call, and that becomes part of each. It may not allocate."""
    return inlined(function)


def _compile(compiler: Any, function: Callable[..., Any], *arguments: Any) -> None:
    with _without_scipy(), event.install_listener("numba:compile", _Notice()):
        use_cache(compiler, function, _fingerprint(function))
        compiler.compile(*arguments)


def _fingerprint(kernel: Any) -> str:
    """Of all that is compiled into a kernel: its file, its helpers' files, and their constants."""
    functions, constants = [kernel], [sys.version, numba.__version__]
    files = {__file__, str(Path(__file__).with_name("lanes.py"))}
    for function in functions:
        files.add(function.__code__.co_filename)
        for name in function.__code__.co_names:
            value = function.__globals__.get(name)
            if isinstance(value, FunctionType) and value not in functions:
                functions.append(value)
            elif isinstance(value, types.ExternalFunction):
                constants.append(f"{value.symbol} {value.sig}")
            elif isinstance(value, Number | tuple | np.dtype):
                constants.append(repr(value))
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    return hashlib.sha256(repr(constants).encode() + sources).hexdigest()
