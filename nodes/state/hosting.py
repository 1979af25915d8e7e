"""Sets a process up to run vertices: a fork server for good, and the caller's for a while."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from vicinal.nodes.state.children import noting_children
from vicinal.nodes.state.randomness import drawer, seeded_globals

_UNAWAITED = "coroutine 'Node."

_lock = threading.Lock()
_users = 0
_undo = ExitStack()


def prepare_process() -> ExitStack:
    """Gives what undoes it."""
    undo = ExitStack()
    undo.enter_context(seeded_globals())
    undo.enter_context(noting_children())
    undo.enter_context(_catching_forgotten_awaits())
    return undo


@contextmanager
def in_callers_process() -> Iterator[None]:
    """Several networks may be inside at once, and leave in any order."""
    global _users, _undo
    with _lock:
        if not _users and not hasattr(threading.Thread.start, "__wrapped__"):  # not in a worker
            _undo = prepare_process()
            # A sum's rounding depends on the number of threads that share it, and workers have one.
            if "OPENBLAS_NUM_THREADS" not in os.environ:
                _undo.enter_context(_openblas(len(sys.modules)).limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


@lru_cache(maxsize=1)
def _openblas(modules_imported: int) -> Any:
    """The search takes milliseconds, so it is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


@contextmanager
def _catching_forgotten_awaits() -> Iterator[None]:
    show = warnings.showwarning

    def tell_or_show(message: Any, category: Any, file: str, line: int, *more: Any) -> None:
        if str(message).startswith(_UNAWAITED) and (vertex := drawer.get()):
            vertex.forgot_await(file, line)
        else:
            show(message, category, file, line, *more)

    warnings.filterwarnings("always", _UNAWAITED, RuntimeWarning)
    warnings.showwarning = tell_or_show  # type: ignore[assignment]
    try:
        yield
    finally:
        if warnings.showwarning is tell_or_show:
            warnings.showwarning = show
