"""The round barrier: every host gets its command, and nothing goes on until all have answered."""

import math
import selectors
import signal
import socket
import struct
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from vicinal.nodes.protocol import REPORT, Report
from vicinal.orchestrator.deployment import Deployment
from vicinal.transport.channel import Channel
from vicinal.transport.codec import decode

_TICK_S = 0.1
_GRACE_S = 1.0
_LONGEST_SEND_S = 3600


class Listener(Protocol):
    def on_report(self, host: int, report: Report) -> None: ...

    def on_aside(self, host: int, kind: int, body: list[Any]) -> None: ...

    def on_death(self, host: int) -> None: ...


class Barrier:
    def __init__(
        self, deployment: Deployment, listener: Listener, checkpoint: Callable[[], None]
    ) -> None:
        self.channels: dict[int, Channel] = {}  # of the living hosts
        self._deployment = deployment
        self._listener = listener
        self._checkpoint = checkpoint
        self._selector = selectors.DefaultSelector()
        self._awaited: set[int] = set()
        self._deadline = math.inf

    def add(self, hosts: list[int], send_timeout: float) -> None:
        # A stopped host with a full socket must not hang the launcher.
        limit = struct.pack("ll", math.ceil(min(send_timeout, _LONGEST_SEND_S)), 0)
        for host, sock in zip(hosts, self._deployment.spawn(hosts), strict=True):
            self.channels[host] = Channel(sock)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, limit)
            self._selector.register(sock, selectors.EVENT_READ, host)

    def remove(self, host: int) -> None:
        channel = self.channels.pop(host)
        self._selector.unregister(channel.sock)
        self._awaited.discard(host)
        channel.close()

    def tell(self, host: int, command: bytes) -> None:
        """If this fails, the host's death or silence is what gets reported."""
        try:  # noqa: SIM105 - once per host and round, where `suppress` is slow
            self.channels[host].send(command)
        except (EOFError, KeyError):
            pass

    def ask(
        self,
        commands: Iterable[tuple[int, bytes]],
        timeout: float,
        stalls: Mapping[int, float] | None = None,
    ) -> set[int]:
        """Send each host its command and wait for the reports. Gives the hosts that are late."""
        paused: list[tuple[float, int, bytes]] = []
        if stalls:
            self._deployment.signal(list(stalls), signal.SIGSTOP)
        self._awaited = awaited = set()
        for host, command in commands:
            awaited.add(host)
            if stalls and host in stalls:
                paused.append((time.monotonic() + stalls[host], host, command))
            else:
                self.tell(host, command)
        awaited.intersection_update(self.channels)
        paused.sort(reverse=True)
        self._deadline = time.monotonic() + timeout
        while awaited:
            self._checkpoint()
            now = time.monotonic()
            if paused and paused[-1][0] <= now:
                _, host, command = paused.pop()
                self._deployment.signal([host], signal.SIGCONT)
                self.tell(host, command)
                continue
            wake = min(self._deadline, paused[-1][0]) if paused else self._deadline
            self.listen(min(wake - now, _TICK_S))
            if now >= self._deadline:
                break
        return awaited

    def give_up_soon(self) -> None:
        """The run has failed. Wait a moment more, so that the same failure is named every time."""
        self._deadline = min(self._deadline, time.monotonic() + _GRACE_S)

    def listen(self, timeout: float) -> None:
        for key, _ in self._selector.select(timeout):
            host = key.data
            try:
                payloads = self.channels[host].arrived()
            except EOFError:
                self.remove(host)
                self._listener.on_death(host)
                continue
            for payload in payloads:
                if not payload:
                    self._awaited.discard(host)
                    continue
                kind, body = decode(payload)
                if kind == REPORT:
                    self._awaited.discard(host)
                    self._listener.on_report(host, body)
                else:
                    self._listener.on_aside(host, kind, body)

    def close(self) -> None:
        for host in list(self.channels):
            with suppress(OSError):  # a forked copy of the launcher may hold the socket too
                self.channels[host].sock.shutdown(socket.SHUT_RDWR)
            self.remove(host)
        self._selector.close()
