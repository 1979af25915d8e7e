"""numba, and the types of the kernels' arguments."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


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
    from numba import types
    from numba.extending import intrinsic, register_jitable

INT, KEY, FLOAT = types.int64, types.uint64, types.float64
WORDS = types.uint64[::1]


def const(item: Any, dimensions: int = 1) -> Any:
    """The type of a contiguous array that a kernel only reads."""
    return types.Array(item, dimensions, "C", readonly=True)


ROWS, INTS, FLOATS = const(types.uint64, 2), const(INT), const(FLOAT)


def kernel(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, so that it happens once, before the workers are forked."""

    def compile_now(function: Callable[..., Any]) -> Any:
        with _without_scipy():
            try:
                return numba.njit(argument_types, cache=True, error_model="numpy")(function)
            except RuntimeError:  # no folder is writable for the cache
                return numba.njit(argument_types, error_model="numpy")(function)

    return compile_now


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It may not allocate, so it counts no references."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)


@intrinsic
def float_at(_: Any, address: Any) -> Any:
    """Reads a table where it lies. A list of arrays would be slow to pass, and joining them
    would copy a shared table for every vertex."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(types.CPointer(FLOAT))
        return builder.load(builder.inttoptr(arguments[0], pointer))

    return FLOAT(INT), generate


@intrinsic
def times32(_: Any, a: Any, b: Any) -> Any:
    """A product in 32 bits. numba's `*` widens to 64, at a third of the speed in a vector loop."""
    return types.uint32(types.uint32, types.uint32), lambda _, builder, __, pair: builder.mul(*pair)
