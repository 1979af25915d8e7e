"""Keeps an import of the user's code from starting runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_loading = ContextVar("loading", default=False)


class StartsRuns(BaseException):
    """Code that was only to be loaded began a run. It passes the code's own `except Exception`."""


@contextmanager
def only_loading() -> Iterator[None]:
    token = _loading.set(True)
    try:
        yield
    finally:
        _loading.reset(token)


def require_not_loading() -> None:
    if _loading.get():
        raise StartsRuns
