"""Tells the user's modules from installed ones, and keeps an import from starting runs."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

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


def is_users_own(module: str, file: str | None) -> bool:
    """Whether it is a Python file that is neither Vicinal's, nor Python's, nor installed."""
    top = module.partition(".")[0]
    if top == "vicinal" or not file or not file.endswith(".py"):
        return False
    path = Path(file)
    if {"site-packages", "dist-packages"} & {*path.parts} or path.is_relative_to(_library()):
        return False
    roots = [place.parent for place in (path, *path.parents) if place.stem == top]
    return not any(top in _installed_in(root) for root in roots)


@cache
def _library() -> str:
    return sysconfig.get_path("stdlib")


@cache
def _installed_in(folder: Path) -> set[str]:
    """The top-level modules that `pip install --target` has put there."""
    lines = (x for file in folder.glob("*.dist-info/RECORD") for x in file.read_text().splitlines())
    return {line.partition(",")[0].partition("/")[0].removesuffix(".py") for line in lines}
