"""The connection between a vertex and its external program, as docs/external.md describes it."""

import hmac
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from selectors import EVENT_READ, EVENT_WRITE, BaseSelector, DefaultSelector
from typing import Any

import trio

from vicinal.nodes.external.child import Child, OutputPipe
from vicinal.transport.codec import Undecodable, decode, encode
from vicinal.transport.frames import HEADER, frame, frame_end

_MOST_WAITING = 16
LARGEST_FRAME = 256 << 20

_MAP_MARKERS = {*range(0x80, 0x90), 0xDE, 0xDF}
_CHUNK = 1 << 18
_TICK_S = 0.1  # a program's end is polled for, as its own children may hold its pipes open
_GRACE_S = 1.0


class Listener:
    """Admits the one connection that begins with a secret. Each socket's data is its handler."""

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


class Broken(Exception):
    """What the program did wrong, as the end of a sentence about it."""


class ExternalLink:
    """One task waits for sockets and pipes alike, so output keeps its place among requests."""

    def __init__(self, command: list[str]) -> None:
        self._sock: socket.socket | None = None
        self._received = bytearray()
        self._unsent = memoryview(b"")
        self._hung_up = False
        with ExitStack() as cleanup:
            self._selector = cleanup.enter_context(DefaultSelector())
            self._listener = Listener(self._selector, self._adopt)
            cleanup.callback(self._listener.close)
            cleanup.callback(self._hang_up)
            variables = {
                "VICINAL_PORT": str(self._listener.port),
                "VICINAL_SECRET": self._listener.secret,
            }
            self.child = Child(command, variables)
            cleanup.callback(self.child.kill)
            for printed in self.child.stdout, self.child.stderr:
                self._selector.register(printed.pipe, EVENT_READ, partial(self._relay, printed))
            self.close = cleanup.pop_all().close

    async def receive(self) -> dict[Any, Any]:
        await self._wait_for_frame()
        end = frame_end(self._received)
        payload = bytes(self._received[HEADER:end])
        del self._received[:end]
        try:
            return decode(payload)
        except Undecodable as error:
            raise Broken(f"sent a frame that is {error}: {payload[:40]!r}") from None

    def send(self, reply: dict[str, Any]) -> None:
        """What the socket does not take at once is written during the next `receive`."""
        data = frame(encode(reply))
        self._unsent = memoryview(bytes(self._unsent) + data if self._unsent else data)
        self._write()

    async def let_finish(self) -> None:
        """Give the program a moment to end by itself, and relay its last output."""
        self._hang_up()
        pause = 0.001
        with trio.move_on_after(_GRACE_S):
            while not self.child.exit:
                await self._attend(pause)
                pause = min(2 * pause, _TICK_S)
        self.child.flush()

    async def _wait_for_frame(self) -> None:
        while not self._has_frame():
            exited = self.child.exit  # asked first, since all that it sent can then be read
            ready = [] if self._hung_up else await self._attend(0 if exited else _TICK_S)
            if self._hung_up or (exited and not any(isinstance(r, socket.socket) for r in ready)):
                await self.let_finish()
                raise Broken(self._how_it_left())
            if not ready:
                self.child.flush()  # if it hangs, the report needs its unfinished line

    async def _attend(self, patience: float) -> list[object]:
        """Handle the files that are ready, after waiting at most so long, and list them."""
        with trio.move_on_after(patience):
            await trio.lowlevel.wait_readable(self._selector.fileno())
        ready = self._selector.select(0)
        for key, _ in ready:
            if self._selector.get_map().get(key.fd) is key:  # an earlier handler may have closed it
                key.data()
        return [key.fileobj for key, _ in ready]

    def _how_it_left(self) -> str:
        how = self.child.exit or "closed its connection"
        if self._sock:
            return f"{how} without sending `return`"
        hint = "; a connection was refused, as it did not begin with VICINAL_SECRET"
        return f"{how} before it connected{hint if self._listener.refused else ''}"

    def _has_frame(self) -> bool:
        data = self._received
        if len(data) < HEADER:
            return False
        size = frame_end(data) - HEADER
        if not size or (len(data) > HEADER and data[HEADER] not in _MAP_MARKERS):
            raise Broken(f"sent {bytes(data[:40])!r}, not a 4-byte length and a msgpack map")
        if size > LARGEST_FRAME:
            raise Broken(f"began a frame of {size:,} bytes; the limit is {LARGEST_FRAME:,}")
        return len(data) >= HEADER + size

    def _relay(self, printed: OutputPipe) -> None:
        if not printed.relay():
            self._selector.unregister(printed.pipe)

    def _adopt(self, sock: socket.socket) -> None:
        self._sock = sock
        self._selector.register(sock, EVENT_READ, self._transfer)

    def _transfer(self) -> None:
        assert self._sock
        if self._unsent:
            self._write()
        try:
            data = self._sock.recv(_CHUNK)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._received += data
        if not data:
            self._hang_up()

    def _write(self) -> None:
        assert self._sock
        if self._hung_up:
            return
        try:
            self._unsent = self._unsent[self._sock.send(self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:  # reading finds out that it has gone
            self._unsent = memoryview(b"")
        events = EVENT_READ | (EVENT_WRITE if self._unsent else 0)
        if self._selector.get_key(self._sock).events != events:
            self._selector.modify(self._sock, events, self._transfer)

    def _hang_up(self) -> None:
        if self._sock and not self._hung_up:
            self._hung_up = True
            self._selector.unregister(self._sock)
            self._sock.close()
