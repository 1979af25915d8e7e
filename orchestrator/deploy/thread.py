"""The host of `workers=0`: a thread of the caller's process, where a debugger can stop it."""

import ctypes
import os
import socket
import threading
from contextlib import suppress
from typing import Any

import trio

from vicinal.nodes.host.control import Control
from vicinal.nodes.host.host import Host, Site
from vicinal.nodes.host.status_page import NOBODY, StatusPages
from vicinal.nodes.host.tasks import RunOver
from vicinal.nodes.protocol import Job
from vicinal.orchestrator.deploy.base import Exit
from vicinal.transport.channel import Channel

_GRACE_S = 1.0


class ThreadDeployment:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._page = StatusPages(1).of(0)
        self._thread: threading.Thread | None = None
        self._token: trio.lowlevel.TrioToken | None = None
        self._scope = trio.CancelScope()

    def spawn(self, hosts: list[int]) -> list[socket.socket]:
        ours, theirs = socket.socketpair()
        self._page.reset()
        self._thread = threading.Thread(
            target=self._run, args=[theirs], name="vicinal", daemon=True
        )
        self._thread.start()
        return [ours]

    def pid(self, host: int) -> int:
        return os.getpid()

    def machine(self, host: int) -> str:
        return ""

    def signal(self, hosts: list[int], number: int) -> None:
        raise AssertionError("a stall is refused when it is planned")

    def reap(self, hosts: list[int]) -> list[Exit]:
        return [Exit("lost the thread of its host", self._page.cells[0])]

    def probe(self, hosts: list[int]) -> list[list[Any]]:
        return [[self._page.cells[0], None]]

    def close(self) -> None:
        """A host at its barrier ends by itself. A vertex that waits or spins is made to."""
        thread = self._thread
        if thread is None:
            return
        thread.join(0.05)
        if thread.is_alive() and self._token:
            with suppress(trio.RunFinishedError):
                self._token.run_sync_soon(self._scope.cancel)
        thread.join(_GRACE_S)
        if thread.is_alive() and self._page.cells[0] != NOBODY:
            interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
            interrupt(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(RunOver))
            thread.join(_GRACE_S)

    def _run(self, sock: socket.socket) -> None:
        async def serve() -> None:
            self._token = trio.lowlevel.current_trio_token()
            with self._scope:
                await Host(self._job, Control(Channel(sock)), Site(self._page)).serve()

        with sock:
            trio.run(serve)
