"""What programs and their imports leave in a process: open files, threads and children."""

import ctypes
import gc
import io
import os
import signal
import stat
import sys
from contextlib import suppress
from types import FunctionType
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

_disregarded: set[tuple[int, int]] = set()  # each file's device and inode


def disregard(descriptor: int) -> None:
    """This file is Vicinal's own, and no reason to search for a program's."""
    status = os.fstat(descriptor)
    _disregarded.add((status.st_dev, status.st_ino))


def open_files() -> list[Any]:
    """The objects that may hold unwritten data, in the order in which to close them."""
    if not any(map(_is_file, os.listdir("/dev/fd"))):  # the search would copy every shared page
        return []
    gc.unfreeze()
    objects = gc.get_objects()
    kinds = set(filter(_needs_closing, set(map(type, objects))))
    standard = [sys.stdout, sys.stderr]
    for stream in filter(None, (sys.__stdin__, sys.__stdout__, sys.__stderr__)):
        standard += [stream, stream.buffer, getattr(stream.buffer, "raw", None)]
    files = [
        item for item in objects if type(item) in kinds and not any(item is s for s in standard)
    ]
    return sorted(files, key=_depth)


def _depth(file: Any) -> int:
    """Text is written to a compressor, that to a buffer, and that to the file."""
    if isinstance(file, io.BufferedWriter | io.BufferedRandom | io.RawIOBase):
        return 2 + isinstance(file, io.RawIOBase)
    return not isinstance(file, io.TextIOWrapper)


def _is_file(descriptor: str) -> bool:
    with suppress(OSError):
        status = os.fstat(int(descriptor))
        if int(descriptor) > 2 and (stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
            return (status.st_dev, status.st_ino) not in _disregarded
    return False


def _needs_closing(kind: type) -> bool:
    """Streams, and the likes of `ZipFile`, which Python would close as it exits."""
    closes_itself = isinstance(getattr(kind, "__del__", None), FunctionType)
    return issubclass(kind, io.IOBase) or (closes_itself and hasattr(kind, "close"))


def thread_count() -> int:
    """Those of C libraries too."""
    if sys.platform == "linux":
        return len(os.listdir("/proc/self/task"))
    import psutil

    return psutil.Process().num_threads()


def adopt_orphans() -> None:
    """Then a program's child is ours once its parent dies, even if it has left the group."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def kill_orphans() -> None:
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                import psutil

                for orphan in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        orphan.send_signal(signal.SIGKILL)
                os.waitpid(-1, 0)
