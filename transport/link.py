"""One end of a TCP connection that carries one frame each way per round."""

import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from vicinal.transport.frames import EMPTY


class Link:
    """While it is not connected, it swallows what is sent and receives empty frames."""

    __slots__ = ("dials", "ends", "peer", "recv", "rest", "secure", "send", "sock")

    sock: socket.socket | None
    send: Callable[[Any], int]
    recv: Callable[[int], bytes]
    rest: bytes  # read already, but part of a later frame

    def __init__(self, ends: tuple[int, int], peer: int, dials: bool, secure: bool = False) -> None:
        self.ends = ends  # this one, the other one
        self.peer = peer  # the host at the other end
        self.dials = dials
        self.secure = secure
        self.sock = None
        self.close()

    def attach(self, sock: socket.socket) -> None:
        self.close()
        self.sock, self.send, self.recv = sock, sock.send, sock.recv

    def lose(self, data: bytes) -> None:
        """Write what the other end will never read: the connection is about to be reset."""
        with suppress(OSError):
            self.send(data)

    def close(self) -> None:
        if self.sock:
            self.sock.close()
        self.sock, self.send, self.recv, self.rest = None, len, _silence, b""


def _silence(size: int) -> bytes:
    return EMPTY


class Lookout(Protocol):
    """What a host must keep an eye on whenever it waits for a peer, since the peer may be dead."""

    gone: set[int]  # hosts that will not answer

    def fileno(self) -> int: ...

    def attend(self, readable: bool) -> None:
        """Bring `gone` up to date. Raises EOFError if the run is over."""
