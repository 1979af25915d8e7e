"""The launcher's sockets to its hosts: commands go out, and reports come in to the barrier.

No write here waits. A host that is stopped, or busy sending, must not hang the launcher.
"""

import select
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector

from vicinal.nodes.protocol import Report
from vicinal.orchestrator.deploy.base import Deployment
from vicinal.orchestrator.rounds.barrier import Barrier
from vicinal.transport.frames import EMPTY, frame
from vicinal.transport.gate import Gate
from vicinal.transport.handshake import WOULD_BLOCK

Commands = Iterable[tuple[int, bytes]] | bytes  # each host's, or the one that all are given

_TICK_S = 0.1
_CHUNK = 1 << 18
_MOST_UNSENT = 256 << 20  # bytes: beyond that, the next hosts' graphs are not made yet
_MANY_HOSTS, _LAST_HOST_MS = 8, 5


class ControlLinks:
    def __init__(
        self,
        deployment: Deployment,
        on_report: Callable[[int, Report], None],
        on_death: Callable[[int], None],
        checkpoint: Callable[[], None],
    ) -> None:
        self.sockets: dict[int, socket.socket] = {}  # of the living hosts
        self._deployment = deployment
        self._on_report, self._on_death, self._checkpoint = on_report, on_death, checkpoint
        self._selector = DefaultSelector()
        self._unsent: dict[int, deque[memoryview]] = {}
        self.barrier = Barrier()
        self._gate = deployment.gate
        self._gated = False  # whether the gate released the hosts that are awaited
        self._told = False  # whether a host may have a notice that it has not read
        if self._gate:
            self._selector.register(self._gate.bell, EVENT_READ)

    def add(self, hosts: list[int]) -> None:
        for host, sock in zip(hosts, self._deployment.spawn(hosts), strict=True):
            self.sockets[host] = sock
            sock.setblocking(False)
            self._selector.register(sock, EVENT_READ, host)
            if self._gate:
                self._gate.set_member(host, True)

    def remove(self, host: int) -> None:
        sock = self.sockets.pop(host)
        self._selector.unregister(sock)
        self._unsent.pop(host, None)
        self.barrier.forget(host)
        if self._gate:
            self._gate.set_member(host, False)
        sock.close()

    def tell(self, host: int, notice: bytes) -> None:
        """It has no answer. The next release follows it on the socket, so as not to overtake it."""
        self._told = True
        self._send(host, notice)

    def _send(self, host: int, command: bytes) -> None:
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
        commands: Commands,
        timeout: float,
        stalls: Mapping[int, float] | None = None,
    ) -> set[int]:
        """Send each host its command and wait for the reports. Gives the hosts that are late."""
        barrier = self.barrier
        if stalls:
            self._deployment.signal(list(stalls), signal.SIGSTOP)
        barrier.begin(time.monotonic(), timeout, stalls or {})
        self._gated = False
        if self._gate and commands == b"" and not (self._unsent or self._told):
            return self._release_through(self._gate)
        if isinstance(commands, bytes):
            commands, self._told = [(host, commands) for host in self.sockets], False
        for host, command in commands:
            if host in self.sockets:
                barrier.awaited[host] = None
                self._send(host, command)
            while self._unsent and self._backlog() > _MOST_UNSENT and self._wait():
                pass
        while not barrier.is_open and self._wait():
            pass
        return set(barrier.awaited)

    def listen(self, timeout: float) -> None:
        for key, events in self._selector.select(timeout):
            host = key.data
            if self._gate and host is None:
                self._gate.hush()
                continue
            if events & EVENT_WRITE:
                self._flush(host)
            try:
                data = self.sockets[host].recv(_CHUNK)
            except WOULD_BLOCK:
                continue
            except OSError:
                data = b""
            if data:
                for report in self.barrier.feed(host, data):
                    self._on_report(host, report)
                if self._gate and host not in self.barrier.awaited:
                    self._gate.unmark(host)
            else:
                self.remove(host)
                self._on_death(host)

    def close(self) -> None:
        for host, sock in list(self.sockets.items()):
            with suppress(OSError):  # a forked copy of the launcher may hold the socket too
                sock.shutdown(socket.SHUT_RDWR)
            self.remove(host)
        self._selector.close()

    def _release_through(self, gate: Gate) -> set[int]:
        """A plain release for all. Hosts that have something to say still use their sockets."""
        barrier, self._gated = self.barrier, True
        gate.open()
        barrier.awaited = dict.fromkeys(self.sockets)
        while not barrier.is_open and self._wait():
            if gate.is_clear():
                barrier.awaited.clear()
        return set(filter(gate.is_marked, barrier.awaited))

    def _wait(self) -> bool:
        """Handle what comes next. False once the deadline has passed."""
        self._checkpoint()
        barrier, now = self.barrier, time.monotonic()
        overdue = barrier.is_overdue(now)
        if (
            barrier.quiet
            and len(barrier.awaited) > _MANY_HOSTS
            and not (self._unsent or self._gated)
        ):
            # Waking for each report would cost as much as a host's round, so wait for the last.
            last = select.poll()
            last.register(self.sockets[next(reversed(barrier.awaited))], select.POLLIN)
            last.poll(_LAST_HOST_MS)
        self.listen(min(barrier.next_event - now, _TICK_S))
        if resumed := barrier.take_resumed(time.monotonic()):
            self._deployment.signal(resumed, signal.SIGCONT)
        return not overdue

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
