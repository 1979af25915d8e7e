"""The launcher's connections to the agent on one Dask worker."""

import errno
import os
import socket
import time
from contextlib import suppress
from typing import Any

from vicinal.errors import Error, InputError
from vicinal.orchestrator.deploy.cluster import protocol
from vicinal.orchestrator.deploy.cluster.protocol import BROKEN, Contact
from vicinal.transport.channel import Channel
from vicinal.transport.codec import decode, encode
from vicinal.transport.handshake import Identity
from vicinal.transport.liveness import MACHINE_SILENCE_S, is_cut, watch_quiet

_SILENT = (errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH)


class Lost(Error):
    """The machine is out of the run."""


class _Line(Channel):
    """Asks the kernel before TLS does, which would report a timeout as a plain end of file."""

    def send(self, payload: bytes) -> None:
        if code := self.sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))
        super().send(payload)

    def _read(self) -> bytes:
        socket.socket.recv(self.sock, 1, socket.MSG_PEEK)
        return super()._read()


class Machine:
    status_link: Channel

    def __init__(self, name: str, contact: Contact, identity: Identity) -> None:
        self.name = name
        self.contact = contact
        self.fate = ""  # once it is lost: what became of its processes
        self._context = identity.context(contact.authority, accepting=False)
        self._own: list[socket.socket] = []
        self._controls: dict[int, socket.socket] = {}  # the barrier closes these

    def connect(self) -> None:
        try:
            self.status_link = self._dial_quiet(protocol.STATUS)
            self._calls = self._dial_quiet(protocol.CALLS)
        except BROKEN as error:
            raise InputError(
                f"cannot reach the Dask worker {self.name} on port {self.contact.address[1]} "
                f"({error.__cause__ or error}); this process must reach the workers on any port"
            ) from None

    def call(self, name: str, *arguments: Any, seconds: float) -> Any:
        try:
            self._calls.sock.settimeout(seconds)
            self._calls.send(encode([name, *arguments]))
            outcome, value = decode(self._calls.receive())
        except BROKEN as error:
            raise self.lose_to(error) from None
        if outcome == protocol.DONE:
            return value
        kind = InputError if outcome == protocol.BAD_INPUT else Error
        raise kind(f"on the Dask worker {self.name}: {value}")

    def open_control(self, host: int) -> socket.socket:
        try:
            sock = self._controls[host] = self._dial(protocol.CONTROL, host).sock
        except BROKEN as error:
            if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE):
                raise Error(f"cannot connect to one more host: {error}") from None
            raise self.lose_to(error) from None
        if self.fate:
            _sever(sock)
        return sock

    def sever_cut_controls(self) -> None:
        for sock in list(self._controls.values()):
            with suppress(OSError):
                if is_cut(sock):
                    _sever(sock)

    def lose(self, fate: str) -> None:
        """From any thread. The barrier then finds its hosts dead, and the agent the run over."""
        self.fate = self.fate or fate
        for sock in [*self._own, *self._controls.values()]:
            _sever(sock)

    def lose_to(self, error: BaseException) -> Lost:
        cause = error.__cause__ or error
        if getattr(cause, "errno", None) in _SILENT:
            self.lose("was cut off from the launcher")
        elif isinstance(cause, TimeoutError):
            self.lose("was given up, since its Dask worker does not answer")
        else:
            self.lose("was lost with its Dask worker")
        return Lost(f"the run's share on {self.name} {self.fate}")

    def dismiss(self) -> None:
        if self._own and not self.fate:
            with suppress(*BROKEN):
                self.status_link.send(b"")

    def close(self, deadline: float) -> None:
        """Wait until the dismissed agent hangs up, which it does when its hosts are gone."""
        with suppress(*BROKEN):
            while self._own and not self.fate:
                self.status_link.sock.settimeout(max(deadline - time.monotonic(), 0.001))
                self.status_link.receive()
        self.lose("has ended")
        for sock in [*self._own, *self._controls.values()]:
            sock.close()

    def _dial_quiet(self, purpose: str) -> Channel:
        channel = self._dial(purpose, None)
        self._own.append(channel.sock)
        watch_quiet(channel.sock)
        return channel

    def _dial(self, purpose: str, host: int | None) -> Channel:
        if self.fate:
            raise EOFError
        with socket.create_connection(self.contact.address, MACHINE_SILENCE_S) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            channel = _Line(self._context.wrap_socket(plain))
        try:
            channel.send(encode([purpose, host]))
            channel.receive()
        except BaseException:
            channel.close()
            raise
        return channel


def _sever(sock: socket.socket) -> None:
    """Wakes whoever waits on it. `SSLSocket.shutdown` would go on to read it as plain text."""
    with suppress(OSError):
        socket.socket.shutdown(sock, socket.SHUT_RDWR)
