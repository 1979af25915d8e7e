"""The round barrier: every host gets its command, and nothing goes on until all have answered.

No write here waits. A host that is stopped, or busy sending, must not hang the launcher.
"""

import math
import select
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from typing import Any, Protocol

from vicinal.nodes.protocol import REPORT, Report
from vicinal.orchestrator.deploy.base import Deployment
from vicinal.transport.codec import decode, encode
from vicinal.transport.frames import EMPTY, FrameBuffer, frame
from vicinal.transport.handshake import WOULD_BLOCK

_TICK_S = 0.1
_GRACE_S = 1.0
_CHUNK = 1 << 18
_MOST_UNSENT = 256 << 20  # bytes: beyond that, the next hosts' shares are not made yet
_NOTHING_NEW = encode([REPORT, {}])
_CROWD, _DOZE_MS = 8, 5


class Listener(Protocol):
    def on_report(self, host: int, report: Report) -> None: ...

    def on_aside(self, host: int, kind: int, body: list[Any]) -> None: ...

    def on_death(self, host: int) -> None: ...


class ControlLinks:
    def __init__(
        self, deployment: Deployment, listener: Listener, checkpoint: Callable[[], None]
    ) -> None:
        self.sockets: dict[int, socket.socket] = {}  # of the living hosts
        self._deployment = deployment
        self._listener = listener
        self._checkpoint = checkpoint
        self._selector = DefaultSelector()
        self._unsent: dict[int, deque[memoryview]] = {}
        self._unread: dict[int, FrameBuffer] = {}
        self._awaited: dict[int, None] = {}  # in the order in which they were asked
        self._deadline = math.inf
        self._quiet = False  # whether all that has come in this round is empty reports

    def add(self, hosts: list[int]) -> None:
        for host, sock in zip(hosts, self._deployment.spawn(hosts), strict=True):
            self.sockets[host] = sock
            sock.setblocking(False)
            self._selector.register(sock, EVENT_READ, host)

    def remove(self, host: int) -> None:
        sock = self.sockets.pop(host)
        self._selector.unregister(sock)
        for table in (self._awaited, self._unsent, self._unread):
            table.pop(host, None)
        sock.close()

    def tell(self, host: int, command: bytes) -> None:
        if host not in self.sockets:
            return
        data, sent = frame(command) if command else EMPTY, 0
        if host not in self._unsent:
            try:
                sent = self.sockets[host].send(data)
            except WOULD_BLOCK:
                pass
            except OSError:  # reading will show that it is dead
                return
            if sent == len(data):
                return
            self._selector.modify(self.sockets[host], EVENT_READ | EVENT_WRITE, host)
        self._unsent.setdefault(host, deque()).append(memoryview(data)[sent:])

    def ask(
        self,
        commands: Iterable[tuple[int, bytes]],
        timeout: float,
        stalls: Mapping[int, float] | None = None,
    ) -> set[int]:
        """Send each host its command and wait for the reports. Gives the hosts that are late."""
        self._deadline = time.monotonic() + timeout
        resumptions = self._stall(stalls) if stalls else []
        awaited = self._awaited = {}
        self._quiet = True
        for host, command in commands:
            if host in self.sockets:
                awaited[host] = None
                self.tell(host, command)
            while self._unsent and self._backlog() > _MOST_UNSENT and self._wait(math.inf):
                pass
        while awaited or resumptions:
            while resumptions and resumptions[-1][0] <= time.monotonic():
                self._deployment.signal([resumptions.pop()[1]], signal.SIGCONT)
            if (awaited or resumptions) and not self._wait(
                resumptions[-1][0] if resumptions else math.inf
            ):
                break
        return set(awaited)

    def give_up_soon(self) -> None:
        """The run has failed. Wait a moment more, so that the same failure is named every time."""
        self._deadline = min(self._deadline, time.monotonic() + _GRACE_S)

    def listen(self, timeout: float) -> None:
        for key, events in self._selector.select(timeout):
            host = key.data
            if events & EVENT_WRITE:
                self._flush(host)
            try:
                data = self.sockets[host].recv(_CHUNK)
            except WOULD_BLOCK:
                continue
            except OSError:
                data = b""
            if data == EMPTY and host not in self._unread:
                self._awaited.pop(host, None)
            elif data:
                self._take(host, data)
            else:
                self.remove(host)
                self._listener.on_death(host)

    def close(self) -> None:
        for host, sock in list(self.sockets.items()):
            with suppress(OSError):  # a forked copy of the launcher may hold the socket too
                sock.shutdown(socket.SHUT_RDWR)
            self.remove(host)
        self._selector.close()

    def _wait(self, until: float) -> bool:
        """Handle what comes next. False once the deadline has passed."""
        self._checkpoint()
        now = time.monotonic()
        if self._quiet and len(self._awaited) > _CROWD and not self._unsent:
            # Waking for each report would cost as much as a host's round, so wait for the last.
            last = select.poll()
            last.register(self.sockets[next(reversed(self._awaited))], select.POLLIN)
            last.poll(_DOZE_MS)
        self.listen(min(min(until, self._deadline) - now, _TICK_S))
        return now < self._deadline

    def _take(self, host: int, data: bytes) -> None:
        self._quiet = False
        buffer = self._unread.setdefault(host, FrameBuffer())
        buffer.feed(data)
        for payload in iter(buffer.pop, None):
            kind, body = decode(payload or _NOTHING_NEW)
            if kind == REPORT:
                self._awaited.pop(host, None)
                self._listener.on_report(host, body)
            else:
                self._listener.on_aside(host, kind, body)
        if not buffer.data:
            del self._unread[host]

    def _flush(self, host: int) -> None:
        sock, unsent = self.sockets[host], self._unsent[host]
        try:
            while unsent:
                unsent[0] = unsent[0][sock.send(unsent[0]) :]
                if not unsent[0]:
                    unsent.popleft()
        except WOULD_BLOCK:
            return
        except OSError:
            pass
        del self._unsent[host]
        self._selector.modify(sock, EVENT_READ, host)

    def _backlog(self) -> int:
        return sum(len(unsent[-1]) for unsent in self._unsent.values())

    def _stall(self, seconds: Mapping[int, float]) -> list[tuple[float, int]]:
        """Stop these hosts, and give the times at which they go on, the earliest last."""
        self._deployment.signal(list(seconds), signal.SIGSTOP)
        now = time.monotonic()
        return sorted(((now + pause, host) for host, pause in seconds.items()), reverse=True)
