"""Admits the one connection that begins with a secret. Strangers neither get in nor hold it up."""

import hmac
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from selectors import EVENT_READ, BaseSelector

_MOST_WAITING = 16


class Listener:
    """It registers its sockets in `selector`, each with the function to call when it is ready."""

    def __init__(self, selector: BaseSelector, admit: Callable[[socket.socket], None]) -> None:
        self.secret = secrets.token_hex(16)
        self.refused = 0
        self._selector = selector
        self._admit = admit
        self._waiting: dict[socket.socket, bytes] = {}  # with what each has sent so far
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        selector.register(self._listener, EVENT_READ, self._accept)

    def close(self) -> None:
        while self._waiting:
            self._take(next(iter(self._waiting))).close()
        if self._listener.fileno() >= 0:
            self._selector.unregister(self._listener)
            self._listener.close()

    def _accept(self) -> None:
        try:
            sock, _ = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        sock.setblocking(False)
        self._waiting[sock] = b""
        self._selector.register(sock, EVENT_READ, partial(self._examine, sock))
        if len(self._waiting) > _MOST_WAITING:
            self._take(next(iter(self._waiting))).close()

    def _examine(self, sock: socket.socket) -> None:
        try:
            piece = sock.recv(len(self.secret) - len(self._waiting[sock]))
        except BlockingIOError:
            return
        except OSError:
            piece = b""
        self._waiting[sock] += piece
        if hmac.compare_digest(self._waiting[sock], self.secret.encode()):
            with suppress(OSError):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._admit(self._take(sock))
            self.close()
        elif not piece or len(self._waiting[sock]) == len(self.secret):
            self.refused += 1
            self._take(sock).close()

    def _take(self, sock: socket.socket) -> socket.socket:
        del self._waiting[sock]
        self._selector.unregister(sock)
        return sock
