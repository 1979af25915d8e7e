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
from vicinal.nodes.state.patches import Patches
from vicinal.nodes.state.randomness import drawer, seeded_globals

_UNAWAITED = "coroutine 'Node."


def prepare_process() -> ExitStack:
    """Gives what undoes it."""
    undo = ExitStack()
    undo.enter_context(seeded_globals())
    undo.enter_context(noting_children())
    undo.enter_context(_catching_forgotten_awaits())
    return undo


def _prepare_callers_process() -> ExitStack:
    if hasattr(threading.Thread.start, "__wrapped__"):  # the caller is itself in a worker
        return ExitStack()
    undo = prepare_process()
    # A sum's rounding depends on the number of threads that share it, and workers have one.
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        undo.enter_context(_openblas(len(sys.modules)).limit(limits=1))
    return undo


in_callers_process = Patches(_prepare_callers_process).applied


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
