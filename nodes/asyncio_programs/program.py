"""`on_asyncio`: an asyncio function as a vertex's program."""

import importlib
import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from vicinal.errors import InputError
from vicinal.nodes.state.shipment import is_worker

_VERTEX = "vicinal.nodes.asyncio_programs.vertex"
_SURROUNDINGS = "vicinal.nodes.asyncio_programs.surroundings"


def on_asyncio(main: Callable[..., Any]) -> "OnAsyncio":
    """A program that runs `async def main(node, **params)` on an event loop of each vertex's own.

    The loop's clock, sockets and randomness are the emulation's: see docs/asyncio.md.
    """
    if isinstance(main, OnAsyncio):
        return main
    if inspect.iscoroutine(main):
        main.close()
        raise InputError(f"give on_asyncio the function {main.__name__}, without calling it")
    forms = (main, inspect.unwrap(main), type(main).__call__) if callable(main) else ()
    is_lambda = getattr(main, "__name__", "") == "<lambda>"
    if not (is_lambda or any(map(inspect.iscoroutinefunction, forms))):
        raise InputError(f"on_asyncio takes an `async def` function of the node, got {main!r}")
    importlib.import_module(_VERTEX)
    if is_worker():  # first in a supervisor, which spares each of its workers the time
        importlib.import_module(_SURROUNDINGS).emulate_for_good()
    return OnAsyncio(main)


def without_prefix(reference: str) -> str:
    """What follows in `asyncio:file.py:fn` or `asyncio:module:fn`; empty for any other."""
    first, _, rest = reference.partition(":")
    return rest if first == "asyncio" and (":" in rest or rest.endswith(".py")) else ""


class OnAsyncio:
    """An ordinary node program, which steps an event loop between its rounds."""

    runs_on_asyncio = True

    def __init__(self, main: Callable[..., Any]) -> None:
        self.__wrapped__ = main

    @property
    def func(self) -> Callable[..., Any]:
        """As of a `partial`: what names the program and its source file."""
        return getattr(self.__wrapped__, "func", self.__wrapped__)

    def __repr__(self) -> str:
        return f"on_asyncio({self.__wrapped__!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return on_asyncio, (self.__wrapped__,)

    async def __call__(self, node: Any, /, **params: Any) -> Any:
        life: Coroutine[Any, Any, Any]
        life = importlib.import_module(_VERTEX).Vertex(node).live(self.__wrapped__, params)
        return await life
