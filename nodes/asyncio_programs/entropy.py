"""A vertex's stand-in for the system's randomness.

Each function of a library has a stream of its own. What a library draws once for a whole process,
at whichever vertex uses it first, then leaves that vertex's other draws as they are.
"""

import random
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from vicinal.draws import digest
from vicinal.modules import is_users_own
from vicinal.nodes.state.randomness import Drawer, drawer

_FORWARDERS = {"random", "secrets", "uuid", "vicinal"}  # they draw for their caller


class Entropy:
    def __init__(self, owner: Drawer) -> None:
        self.owner = owner
        self.uuid_globals: dict[str, Any] = {}
        self._streams: dict[str, random.Random] = {}

    def stream(self, name: str) -> random.Random:
        if name not in self._streams:
            self._streams[name] = random.Random(digest(*self.owner.key, "os", name, size=16))
        return self._streams[name]

    def for_caller(self) -> random.Random:
        frame = sys._getframe(1)
        while frame.f_back and _module(frame).partition(".")[0] in _FORWARDERS:
            frame = frame.f_back
        return self.stream("" if is_programs_own(frame) else frame.f_code.co_qualname)

    @contextmanager
    def of_import(self, module: str) -> Iterator["Entropy"]:
        """An import draws the same whichever vertex makes it."""
        token = drawer.set(Drawer((self.owner.key[0], "import", module)))
        try:
            yield Entropy(drawer.get())
        finally:
            drawer.reset(token)


def _module(frame: Any) -> str:
    return str(frame.f_globals.get("__name__"))


def is_programs_own(frame: Any) -> bool:
    module, file = _module(frame), frame.f_globals.get("__file__")
    return is_users_own(module, file) if file else module not in sys.stdlib_module_names


def urandom(loop: Any, real: Any, size: int) -> bytes:
    drawn: bytes = loop.entropy.for_caller().randbytes(size)
    return drawn


def seed(loop: Any, real: Any, generator: Any, a: Any = None, version: int = 2) -> None:
    real(generator, loop.entropy.for_caller().getrandbits(128) if a is None else a, version)


def hardware_address(loop: Any, real: Any) -> int:
    """Locally administered, and ending in the vertex's IPv4 address."""
    return int.from_bytes([2, 0, *map(int, loop.sockets.interface.address.split("."))])


def timed_uuid(loop: Any, real: Any, *arguments: Any, **keywords: Any) -> Any:
    """`uuid` keeps the last time it used in globals, and would ask the system's generator."""
    if not (own := loop.entropy.uuid_globals):
        own |= {k: None if k.startswith("_last_timestamp") else v for k, v in vars(uuid).items()}
        own["_generate_time_safe"] = None
    return FunctionType(real.__code__, own, None, real.__defaults__)(*arguments, **keywords)
