"""Whether the garbage collector is what runs the current code.

When it runs depends on all else in the process, so what its finalizers do must not reach a result.
"""

import threading
import weakref
from collections.abc import AsyncGenerator, Callable
from typing import Any

Generator = AsyncGenerator[Any, Any]

threads: set[int] = set()  # the one that is collecting, if any; hot paths test this first


def note_phase(phase: str, details: dict[str, int]) -> None:
    """For `gc.callbacks`."""
    threads.clear()
    if phase == "start":
        threads.add(threading.get_ident())


def is_running() -> bool:
    return threading.get_ident() in threads


class Generators:
    """A loop's asynchronous generators. One that the collector finds is kept until the end."""

    def __init__(self, start: Callable[[Any], object]) -> None:
        """`start` makes a task of a coroutine."""
        self._start = start
        self._open: dict[int, Callable[[], Any]] = {}  # by id, in the order of their first steps

    def add(self, generator: Generator) -> None:
        def drop(reference: object) -> None:
            if not is_running():
                self._open.pop(key, None)

        self._open.pop(key := id(generator), None)
        self._open[key] = weakref.ref(generator, drop)

    def finalize(self, generator: Generator) -> None:
        if is_running():
            self._open[id(generator)] = lambda: generator
        else:
            self._start(generator.aclose())

    def take(self) -> list[Generator]:
        """Those that are left to close."""
        found, self._open = [get() for get in list(self._open.values())], {}
        return [each for each in found if each and each.ag_frame and not each.ag_running]
