"""Changes to the whole process, which last for as long as anyone needs them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


class Patches:
    """`apply` makes the changes, and gives what undoes them. Users may leave in any order."""

    def __init__(self, apply: Callable[[], ExitStack]) -> None:
        self._apply, self._undo = apply, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def applied(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo = self._apply()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()
