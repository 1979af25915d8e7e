"""`Gauge`: a `progress` function that needs only the latest number, such as a bar."""

from collections.abc import Callable


class Gauge:
    """A run gives it the round that a skip ends in, and not each of those that it skips."""

    def __init__(self, show: Callable[[int], object]) -> None:
        self._show = show

    def __call__(self, done: int) -> None:
        self._show(done)
