"""Starts fork servers, and keeps one for a moment after its run, in case another follows."""

import atexit
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from vicinal.transport.channel import DescriptorChannel

_LINGER_S = 1.5

_BOOT = (
    "import gc, sys; gc.disable(); fd, preload, *sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from vicinal.nodes.process.forkserver import main; main(int(fd), preload.split())"
)
_DEFAULTS = {
    # Hosts use all the cores already, and threads do not survive a fork.
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc maps and unmaps the memory of every large message.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
}

_lock = threading.Lock()
_servers: dict[tuple[str, ...], "ForkServer"] = {}


def host_environment() -> dict[str, str]:
    return {**_DEFAULTS, **os.environ, "PYTHONHASHSEED": "0"}


def socket_pair() -> tuple[socket.socket, socket.socket]:
    """Blocking, whatever default timeout the caller has set."""
    ours, theirs = socket.socketpair()
    ours.setblocking(True)
    theirs.setblocking(True)
    return ours, theirs


class ForkServer:
    def __init__(self, preload: tuple[str, ...]) -> None:
        self._preload = preload
        self._users = 0
        self._timer: threading.Timer | None = None
        ours, theirs = socket_pair()
        self.requests = DescriptorChannel(ours)
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only the launcher.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), " ".join(preload), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=host_environment(),
                start_new_session=True,
            )

    @classmethod
    def lease(cls, preload: Sequence[str]) -> "ForkServer":
        """Returns at once: a new server imports while the launcher reads its graph."""
        key = tuple(preload)
        with _lock:
            server = _servers.get(key)
            if server is None or not server.is_running:
                server = _servers[key] = cls(key)
            server._users += 1
            if server._timer:
                server._timer.cancel()
            return server

    @classmethod
    def start_early(cls) -> None:
        """For a run that is about to lease the usual one, unless its caller holds another."""
        if not _servers:
            cls.lease([]).release()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def supervisor(self) -> tuple[DescriptorChannel, socket.socket]:
        """Our end, and the one sent: macOS drops that if it is closed before it arrives."""
        ours, theirs = socket_pair()
        with _lock, suppress(EOFError):  # the caller then finds that the server has died
            self.requests.send_with(b"", [theirs.fileno(), 2])
        return DescriptorChannel(ours), theirs

    def release(self) -> None:
        with _lock:
            self._users -= 1
            if not self._users:
                self._timer = threading.Timer(_LINGER_S, self._retire)
                self._timer.daemon = True
                self._timer.start()

    def _retire(self) -> None:
        with _lock:
            if self._users:
                return
            if _servers.get(self._preload) is self:
                del _servers[self._preload]
        self.requests.close()
        self._process.kill()  # it has no run, but may still be importing
        self._process.wait()


def _retire_all() -> None:
    for server in list(_servers.values()):
        server._retire()


def _disown() -> None:
    """A forked copy of the launcher must neither share its servers nor keep them alive."""
    global _lock
    _lock = threading.Lock()
    while _servers:
        _servers.popitem()[1].requests.close()


atexit.register(_retire_all)
os.register_at_fork(after_in_child=_disown)
