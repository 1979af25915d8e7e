"""Frames over a blocking socket: the control link between two of a run's processes."""

import select
import socket
import threading
from collections.abc import Sequence

from vicinal.transport.frames import EMPTY, FrameBuffer, frame

MOST_DESCRIPTORS = 32  # in one message
_CHUNK = 1 << 16


class Channel:
    """Every method raises EOFError once the other end is gone."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.fileno = sock.fileno
        self._buffer = FrameBuffer()
        self.unread = self._buffer.data
        poller = select.poll()
        poller.register(sock, select.POLLIN)
        self._readable = poller.poll
        self._sending = threading.Lock()  # a program's threads may print at any time

    def send(self, payload: bytes) -> None:
        try:
            with self._sending:
                self.sock.sendall(frame(payload) if payload else EMPTY)
        except OSError as error:
            raise EOFError from error

    def receive(self) -> bytes:
        """Wait for the next frame."""
        while (payload := self._buffer.pop()) is None:
            self._buffer.feed(self._read())
        return payload

    def receive_soon(self) -> bytes:
        """The same in fewer calls, for a frame that is nearly always empty: the barrier's."""
        if self.unread:
            return self.receive()
        try:
            # A Unix socket would also wake a blocked `recv` when the other end reads.
            self._readable()
            data = self.sock.recv(len(EMPTY))
        except OSError as error:
            raise EOFError from error
        if data == EMPTY:
            return b""
        self._buffer.feed(data)
        return self.receive()

    def arrived(self, readable: bool = True) -> list[bytes]:
        """The whole frames that are here, after one read if the socket is known to be readable."""
        if readable:
            self._buffer.feed(self._read())
        return list(iter(self._buffer.pop, None))

    def close(self) -> None:
        self.sock.close()

    def _read(self) -> bytes:
        try:
            data = self.sock.recv(_CHUNK)
        except OSError as error:
            raise EOFError from error
        if not data:
            raise EOFError
        return data


class DescriptorChannel(Channel):
    """A channel on a Unix socket whose frames can carry open files."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__(sock)
        self._descriptors: list[int] = []

    def send_with(self, payload: bytes, descriptors: Sequence[int]) -> None:
        data = frame(payload)
        try:
            sent = socket.send_fds(self.sock, [data], descriptors)
            if sent < len(data):
                self.sock.sendall(data[sent:])
        except OSError as error:
            raise EOFError from error

    def take_descriptors(self, count: int) -> list[int]:
        taken, self._descriptors = self._descriptors[:count], self._descriptors[count:]
        return taken

    def _read(self) -> bytes:
        try:
            data, descriptors, _, _ = socket.recv_fds(self.sock, _CHUNK, MOST_DESCRIPTORS)
        except OSError as error:
            raise EOFError from error
        if not data:
            raise EOFError
        self._descriptors += descriptors
        return data
