"""Makes `random` and numpy's global functions draw from the stream of the vertex that calls them.

Both libraries have one hidden generator, which their functions and other libraries hold on to. So
the switch is made inside that generator, and costs nothing until it is used. This is the one place
that uses private parts of `random` and of numpy.
"""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from vicinal.draws import digest

# Every other method of `random.Random` draws through these.
_BASIC = ("random", "getrandbits", "seed", "getstate", "setstate", "gauss")


class Drawer:
    """Whoever has streams of its own: a vertex, or a `Tamper` function for one message."""

    __slots__ = ("_key", "numpy", "python")

    def __init__(self, key: tuple[object, ...] = ()) -> None:
        self._key = key
        self.python: random.Random | None = None  # made when it is first used
        self.numpy: Any = None  # its state, while another's is in the generator

    @property
    def key(self) -> tuple[object, ...]:
        return self._key

    def adopt(self, child: Any) -> None:
        """It has started this thread or process."""

    def forgot_await(self, file: str, line: int) -> None:
        """It has dropped a call of `exchange`."""


drawer: ContextVar[Any] = ContextVar("drawer", default=None)  # None outside vertices


def drawer_of_blank_context() -> Any:
    """An asyncio program may run code in one, so its loop replaces this."""


class _Function:
    """Stands in for one of the functions of `random`."""

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self._method = getattr(random.Random, name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        generator: Any = random._inst
        if owner := drawer.get() or drawer_of_blank_context():
            if owner.python is None:
                owner.python = random.Random(digest(*owner.key, "random", size=16))
            generator = owner.python
        return self._method(generator, *arguments, **keywords)

    def __reduce__(self) -> Any:
        return getattr, (random._inst, self.__name__)


class _Bits(np.random.MT19937):
    """numpy takes `lock` for every draw, which is when the drawer's state is put in."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holder = self._caller = Drawer()
        self._switching = True
        super().__init__()
        self._switching = False

    def __enter__(self) -> None:
        self._lock.acquire()
        owner = drawer.get() or drawer_of_blank_context() or self._caller
        if owner is self._holder or self._switching:
            return
        self._switching = True
        try:
            self._holder.numpy, self._holder = np.random.get_state(legacy=False), owner
            if owner.numpy:
                np.random.set_state(owner.numpy)
            else:
                seed = digest(*owner.key, "numpy", size=16).to_bytes(16)
                np.random.seed(np.frombuffer(seed, "<u4"))
        finally:
            self._switching = False

    def __exit__(self, *details: object) -> None:
        self._lock.release()

    @property
    def lock(self) -> Any:  # type: ignore[override]
        return self

    @property
    def state(self) -> Any:
        with self:
            return super().state | {"bit_generator": "MT19937"}

    @state.setter
    def state(self, value: Any) -> None:
        with self:
            named = value | {"bit_generator": type(self).__name__}
            np.random.MT19937.state.__set__(self, named)  # type: ignore[attr-defined]

    def _legacy_seeding(self, seed: Any) -> None:
        with self:
            super()._legacy_seeding(seed)


@contextmanager
def seeded_globals() -> Iterator[None]:
    """Outside vertices, both generators go on as if nothing had happened."""
    hidden: Any = random._inst
    functions = {name: getattr(random, name) for name in _BASIC}
    bits, state = np.random.mtrand.get_bit_generator(), np.random.get_state(legacy=False)
    for name in _BASIC:
        vars(hidden)[name] = vars(random)[name] = _Function(name)
    np.random.mtrand.set_bit_generator(_Bits())
    if usual := type(bits) is np.random.MT19937:
        np.random.set_state(state)
    try:
        yield
    finally:
        state = np.random.get_state(legacy=False) if usual else state
        np.random.mtrand.set_bit_generator(bits)
        np.random.set_state(state)
        vars(random).update(functions)
        for name in _BASIC:
            del vars(hidden)[name]
