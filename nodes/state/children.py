"""The threads and processes that programs start."""

import ctypes
import multiprocessing.process
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, wraps
from typing import Any

from vicinal.nodes.state.randomness import drawer

_GRACE_S = 1.0
_POOLED = ("Trio thread", "ThreadPoolExecutor")  # they end with their pool, which others may use


@contextmanager
def noting_children() -> Iterator[None]:
    """Add what a vertex starts to its `children`. Its threads draw from its streams."""
    with ExitStack() as originals:
        for kind, name in [
            (threading.Thread, "start"),
            (subprocess.Popen, "__init__"),
            (multiprocessing.process.BaseProcess, "start"),
        ]:
            originals.callback(setattr, kind, name, getattr(kind, name))
            setattr(kind, name, _noting(getattr(kind, name)))
        yield


def _noting(start: Callable[..., None]) -> Callable[..., None]:
    @wraps(start)
    def start_and_note(child: Any, *arguments: Any, **keywords: Any) -> None:
        owner, is_thread = drawer.get(), isinstance(child, threading.Thread)
        if not owner or (is_thread and child.name.startswith(_POOLED)):
            return start(child, *arguments, **keywords)
        if is_thread and child.ident is None:
            child.daemon, child.run = True, partial(_run_for, owner, child.run)
        start(child, *arguments, **keywords)
        owner.adopt(child)

    return start_and_note


def _run_for(owner: Any, run: Callable[[], None]) -> None:
    drawer.set(owner)
    with suppress(SystemExit):  # which is how `end` stops it, and which pytest would report
        run()


def is_running(child: Any) -> bool:
    with suppress(ValueError):  # a closed process
        return child.poll() is None if isinstance(child, subprocess.Popen) else child.is_alive()
    return False


def interrupt(thread: threading.Thread, error: type[BaseException]) -> None:
    """It takes effect when the thread next runs Python."""
    ident = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(error))


def end(children: list[Any]) -> None:
    """Do what the end of a worker's process would."""
    running = list(filter(is_running, children))
    for child in running:
        if isinstance(child, threading.Thread):
            interrupt(child, SystemExit)
            continue
        import psutil

        with suppress(psutil.NoSuchProcess):
            for descendant in psutil.Process(child.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    descendant.kill()
        child.kill()
    deadline = time.monotonic() + _GRACE_S
    for child in running:
        wait = child.wait if isinstance(child, subprocess.Popen) else child.join
        with suppress(subprocess.TimeoutExpired):
            wait(max(deadline - time.monotonic(), 0))
