"""How a connection proves that it belongs to the run.

The dialler sends a hello of fixed size: which link this is, signed with the run's secret. So a
stranger can make the acceptor neither allocate nor parse anything. The acceptor answers with one
byte. Links between machines then turn to TLS, inside which that byte comes again: the dialler's
part of a TLS handshake ends before the acceptor has judged it.

Both sides are generators that yield what they wait for, so one loop can drive thousands.
"""

import hmac
import os
import socket
import ssl
import struct
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import blake2b  # as a MAC; OpenSSL's HMAC would cost each host 0.4 MB
from selectors import EVENT_READ, EVENT_WRITE
from typing import Any, TypeVar

T = TypeVar("T")
Address = tuple[str, int]
Name = tuple[int, int, int]  # the dialling end, the accepting end, the round
Steps = Generator[tuple[socket.socket, int], None, T]

WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)

_NAME = struct.Struct(">QQQ")
_HELLO_SIZE = _NAME.size + 32
_WELCOME = b"\x01"


@dataclass(frozen=True)
class Identity:
    """PEM texts for TLS. The authority has signed only this certificate, and its key is gone."""

    authority: str
    certificate: str
    key: str = field(repr=False)

    def context(self, trusted: str, *, accepting: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if accepting else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=trusted)
        with _as_path(self.certificate) as certificate, _as_path(self.key) as key:
            context.load_cert_chain(certificate, key)
        if accepting:
            context.num_tickets = 0  # a ticket makes a socket readable with nothing to read
        return context

    def among_holders(self) -> tuple[ssl.SSLContext, ssl.SSLContext]:
        """The contexts to dial and to accept others that hold this same identity."""
        return (
            self.context(self.authority, accepting=False),
            self.context(self.authority, accepting=True),
        )


@contextmanager
def _as_path(text: str) -> Iterator[str]:
    """`ssl` loads keys only from paths; a pipe keeps them off the disk."""
    reading, writing = os.pipe()
    try:
        with open(writing, "w") as pipe:
            pipe.write(text)
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)


@dataclass(frozen=True)
class Credentials:
    secret: bytes
    tls: tuple[ssl.SSLContext, ssl.SSLContext] | None = None  # to dial, to accept

    def hello(self, name: Name) -> bytes:
        packed = _NAME.pack(*name)
        return packed + blake2b(packed, key=self.secret, digest_size=32).digest()

    def encrypted(self, sock: socket.socket, accepting: bool) -> ssl.SSLSocket:
        if self.tls is None:
            raise RuntimeError("a link between machines needs the run's certificate")
        context = self.tls[accepting]
        return context.wrap_socket(sock, server_side=accepting, do_handshake_on_connect=False)


def dial(
    address: Address, name: Name, credentials: Credentials, secure: bool
) -> Steps[socket.socket]:
    sock = _tuned(socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET))
    try:
        with suppress(BlockingIOError):
            sock.connect(address)
        yield sock, EVENT_WRITE
        if code := sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise ConnectionError(code, os.strerror(code))
        sock.sendall(credentials.hello(name))
        yield from _await_welcome(sock)
        if secure:
            sock = credentials.encrypted(sock, accepting=False)
            yield from _negotiate(sock)
            yield from _await_welcome(sock)
    except BaseException:
        sock.close()
        raise
    return sock


def admit(
    sock: socket.socket, credentials: Credentials, secure: Callable[[Name], bool]
) -> Steps[tuple[Name, socket.socket]]:
    """`secure` says whether the named link needs TLS, or raises KeyError if it is not expected."""
    try:
        hello = yield from _read(_tuned(sock), _HELLO_SIZE)
        name: Any = _NAME.unpack_from(hello)
        if not hmac.compare_digest(hello, credentials.hello(name)):
            raise ConnectionError("a stranger")
        encrypt = secure(name)
        sock.sendall(_WELCOME)
        if encrypt:
            sock = credentials.encrypted(sock, accepting=True)
            yield from _negotiate(sock)
            sock.sendall(_WELCOME)
    except BaseException:
        sock.close()
        raise
    return name, sock


def _tuned(sock: socket.socket) -> socket.socket:
    sock.setblocking(False)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Closing resets: thousands of connections in TIME_WAIT would starve the next run of ports.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return sock


def _await_welcome(sock: socket.socket) -> Steps[None]:
    if (yield from _read(sock, len(_WELCOME))) != _WELCOME:
        raise ConnectionError("not welcomed")


def _read(sock: socket.socket, size: int) -> Steps[bytes]:
    data = b""
    while len(data) < size:
        try:
            piece = sock.recv(size - len(data))
        except WOULD_BLOCK:
            yield sock, EVENT_READ
            continue
        if not piece:
            raise ConnectionError("closed during the handshake")
        data += piece
    return data


def _negotiate(sock: ssl.SSLSocket) -> Steps[None]:
    while True:
        try:
            return sock.do_handshake()
        except ssl.SSLWantReadError:
            yield sock, EVENT_READ
        except ssl.SSLWantWriteError:
            yield sock, EVENT_WRITE
