"""What `socket.socket()` gives inside a vertex: sockets with no descriptor, on its `Interface`.

asyncio's own transports, servers and TLS run on them unchanged.
"""

import errno
import os
import socket
import struct
from collections import deque
from collections.abc import Iterable
from selectors import EVENT_READ, EVENT_WRITE
from typing import Any, NoReturn

from vicinal.nodes.asyncio_programs.addresses import ANY, BROADCAST, LOCALHOST
from vicinal.nodes.asyncio_programs.connection import BUFFER
from vicinal.nodes.asyncio_programs.interface import LOCAL, Interface
from vicinal.nodes.asyncio_programs.refusals import OutOfReach, no_ipv6
from vicinal.nodes.asyncio_programs.streams import ListeningPort, StreamEnd, Streams

_FIRST_DESCRIPTOR = 1 << 30  # far above any real one
_EPHEMERAL = range(49152, 65536)
_PORTS_PER_LIFE = 1000
_LARGEST_DATAGRAM = 65507
_MOST_UNREAD = 4096  # datagrams
_NO_LINGER = struct.pack("ii", 1, 0)  # on, for 0 s

Address = tuple[str, int]


def _error(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def _parts(address: Any) -> Address:
    if not (isinstance(address, tuple) and len(address) == 2 and hasattr(address[1], "__index__")):
        raise TypeError(f"an AF_INET address is a tuple (host, port), not {address!r}")
    if not 0 <= address[1] < _EPHEMERAL.stop:
        raise OverflowError("port must be 0-65535.")
    return address[0], int(address[1])


class Sockets:
    """A vertex's open sockets, and its ports."""

    def __init__(self, interface: Interface, streams: Streams, restarts: int) -> None:
        self.interface, self.streams = interface, streams
        self.open: dict[int, Socket] = {}  # by descriptor
        self.transports: dict[int, Any] = {}  # asyncio's, by descriptor
        self.changed: dict[int, None] = {}  # the descriptors that may have become ready
        self.udp: dict[int, DatagramSocket] = {}  # by port
        self.tcp: dict[int, StreamSocket] = {}
        self._descriptors = _FIRST_DESCRIPTOR
        self._ports = restarts * _PORTS_PER_LIFE

    def new(self, family: int, kind: int, proto: int) -> "Socket":
        kinds: dict[int, type[Socket]] = {
            socket.SOCK_STREAM: StreamSocket,
            socket.SOCK_DGRAM: DatagramSocket,
        }
        if family != socket.AF_INET:
            raise no_ipv6()
        if (made := kinds.get(kind & 0xF)) is None:  # the other bits are flags
            raise OutOfReach("a raw socket")
        sock = made.__new__(made)
        sock.proto = proto
        self._descriptors += 1
        sock.attach(self, self._descriptors, bool(kind & getattr(socket, "SOCK_NONBLOCK", 0)))
        self.open[self._descriptors] = sock
        return sock

    def free_port(self, taken: dict[int, Any]) -> int:
        for _ in _EPHEMERAL:
            port = _EPHEMERAL[self._ports % len(_EPHEMERAL)]
            self._ports += 1
            if port not in taken:
                return port
        raise _error(errno.EADDRNOTAVAIL)


class Socket(socket.socket):
    family: Any = socket.AF_INET
    proto: Any = 0
    _ports: dict[int, Any]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        """Nothing is left to do: `Sockets.new` has made it, and called `attach`."""

    def attach(self, sockets: Sockets, descriptor: int, non_blocking: bool) -> None:
        self._sockets, self._interface, self.descriptor = sockets, sockets.interface, descriptor
        self._timeout: float | None = 0.0 if non_blocking else None
        self._options: dict[tuple[int, int], Any] = {}
        self.host, self.port = ANY, 0
        self._peer: Address | None = None

    def __repr__(self) -> str:
        return f"<emulated socket {self.type.name} at {self.host}:{self.port}, to {self._peer}>"

    def __exit__(self, *details: object) -> None:
        self.close()

    @property
    def events(self) -> int:
        """What would not block."""
        raise NotImplementedError

    def fileno(self) -> int:
        return self.descriptor

    def settimeout(self, value: float | None) -> None:
        self._timeout = value

    def gettimeout(self) -> float | None:
        return self._timeout

    def setblocking(self, flag: bool) -> None:
        self._timeout = None if flag else 0.0

    def getblocking(self) -> bool:
        return self._timeout != 0

    def setsockopt(self, level: int, name: int, value: Any, *length: Any) -> None:
        self._require_open()
        self._options[level, name] = value

    def getsockopt(self, level: int, name: int, *length: Any) -> Any:
        usual = {socket.SO_TYPE: self.type, socket.SO_RCVBUF: BUFFER, socket.SO_SNDBUF: BUFFER}
        default = usual.get(name, 0) if level == socket.SOL_SOCKET else 0
        return self._options.get((level, name), default)

    def set_inheritable(self, inheritable: bool) -> None:
        """No process can be given it."""

    def getsockname(self) -> Address:
        self._require_open()
        return self.host, self.port

    def getpeername(self) -> Address:
        self._require_open()
        if self._peer is None:
            raise _error(errno.ENOTCONN)
        return self._peer

    def bind(self, address: Any) -> None:
        self._require_open()
        name, port = _parts(address)
        host = self._interface.directory.resolve(name)
        if self.port:
            raise _error(errno.EINVAL)
        if host not in (ANY, LOCALHOST, BROADCAST, self._interface.address):
            raise _error(errno.EADDRNOTAVAIL)
        if port in self._ports:
            if self.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT):
                raise OSError(errno.EADDRINUSE, "Address in use: reuse_port is not emulated")
            raise _error(errno.EADDRINUSE)
        self.host, self.port = host, port or self._sockets.free_port(self._ports)
        self._ports[self.port] = self

    def connect_ex(self, address: Any) -> int:
        try:
            self.connect(address)
        except OSError as error:
            return error.errno or 0
        return 0

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        return self.recvfrom_into(buffer, nbytes, flags)[0]

    def recvfrom_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> tuple[int, Any]:
        view = memoryview(buffer).cast("B")
        data, address = self.recvfrom(nbytes or len(view), flags)
        view[: len(data)] = data
        return len(data), address

    def recv(self, size: int, flags: int = 0) -> bytes:
        return self.recvfrom(size, flags)[0]

    def sendmsg(self, buffers: Iterable[Any], *ancillary: Any) -> int:
        return self.send(b"".join(buffers))

    def sendall(self, data: Any, flags: int = 0) -> None:
        if self.send(data) < memoryview(data).nbytes:
            self._would_block()

    def close(self) -> None:
        if self.descriptor >= 0:
            self._interface.refuse_collector()
        self._sockets.open.pop(self.descriptor, None)
        self._sockets.transports.pop(self.descriptor, None)
        self.descriptor = -1
        if self._ports.get(self.port) is self:
            del self._ports[self.port]

    def _needs_descriptor(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise OutOfReach("a socket's descriptor or file", "use it through the event loop")

    dup = detach = makefile = _needs_descriptor

    def _note_change(self) -> None:
        self._sockets.changed[self.descriptor] = None

    def _aim_at(self, address: Any) -> tuple[int, int]:
        """Gives the link and the peer's port."""
        host, port = _parts(address)
        link = self._interface.link_to(host)
        if self.host == LOCALHOST and link >= 0:
            raise _error(errno.EINVAL)
        if not self.port:
            self.bind((ANY, 0))
        if self.host == ANY:
            self.host = LOCALHOST if link == LOCAL else self._interface.address
        return link, port

    def _require_open(self) -> None:
        if self.descriptor < 0:
            raise _error(errno.EBADF)

    def _would_block(self, code: int = errno.EAGAIN) -> NoReturn:
        self._require_open()
        if self._timeout != 0:
            raise OutOfReach("waiting on a blocking socket", "use asyncio's streams or sock_ calls")
        raise _error(code)


class DatagramSocket(Socket):
    type: Any = socket.SOCK_DGRAM

    def attach(self, sockets: Sockets, descriptor: int, non_blocking: bool) -> None:
        super().attach(sockets, descriptor, non_blocking)
        self._ports = sockets.udp
        self.unread: deque[tuple[bytes, Address]] = deque()
        self._routes: dict[Any, tuple[int, int]] = {}  # the link and port of addresses used before

    @property
    def events(self) -> int:
        return EVENT_WRITE | (EVENT_READ if self.unread else 0)

    def connect(self, address: Any) -> None:
        self._require_open()
        if self._is_broadcast(address):
            self._peer = BROADCAST, address[1]
        else:
            link, port = self._aim_at(address)
            self._peer = self._interface.addresses[link], port

    def send(self, data: Any, flags: int = 0) -> int:
        if self._peer is None:
            raise _error(errno.EDESTADDRREQ)
        return self.sendto(data, self._peer)

    def sendto(self, data: Any, address: Any, *after_flags: Any) -> int:
        if type(data) is not bytes:
            data = bytes(memoryview(data))
        if len(data) > _LARGEST_DATAGRAM:
            raise _error(errno.EMSGSIZE)
        try:
            link, port = self._routes[address]
        except (KeyError, TypeError):
            return self._send_first(data, after_flags[0] if after_flags else address)
        interface = self._interface
        interface.send(link, interface.packer.datagram(self.port, port, data))
        return len(data)

    def recvfrom(self, size: int, flags: int = 0) -> tuple[bytes, Any]:
        if not self.unread:
            self._would_block()
        data, sender = (
            self.unread[0] if flags and flags & socket.MSG_PEEK else self.unread.popleft()
        )
        return data[:size], sender

    def take(self, link: int, port: int, data: bytes) -> bool:
        """A datagram for its port. Whether it is kept."""
        sender = self._interface.addresses[link], port
        if (self._peer and self._peer != sender) or (self.host == LOCALHOST and link != LOCAL):
            return False
        if len(self.unread) >= _MOST_UNREAD:
            return False
        self.unread.append((data, sender))
        return True

    def close(self) -> None:
        super().close()
        self._routes.clear()
        self.unread.clear()

    def _is_broadcast(self, address: Any) -> bool:
        if self._interface.directory.resolve(_parts(address)[0]) != BROADCAST:
            return False
        if not self.getsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST):
            raise OSError(errno.EACCES, "Permission denied: a broadcast needs allow_broadcast=True")
        return True

    def _send_first(self, data: bytes, address: Any) -> int:
        self._require_open()
        if not self.port:
            self.bind((ANY, 0))
        if self._is_broadcast(address):
            interface = self._interface
            interface.broadcast(interface.packer.datagram(self.port, int(address[1]), data))
            return len(data)
        host = self.host
        self._routes[address] = self._aim_at(address)
        self.host = host  # only `connect` narrows it
        return self.sendto(data, address)


class StreamSocket(Socket):
    type: Any = socket.SOCK_STREAM

    def attach(self, sockets: Sockets, descriptor: int, non_blocking: bool) -> None:
        super().attach(sockets, descriptor, non_blocking)
        self._ports, self._streams = sockets.tcp, sockets.streams
        self._stream: StreamEnd | None = None
        self._listener: ListeningPort | None = None

    @property
    def events(self) -> int:
        if not self._stream:
            return EVENT_READ if self._listener and self._listener.waiting else 0
        end = self._stream.connection
        readable = end.inbound or end.at_eof or end.over
        writable = end.over or (end.established and end.room)
        return (EVENT_READ if readable else 0) | (EVENT_WRITE if writable else 0)

    def getsockopt(self, level: int, name: int, *length: Any) -> Any:
        if (level, name) == (socket.SOL_SOCKET, socket.SO_ERROR) and self._stream:
            end = self._stream.connection
            return 0 if end.established else end.error
        return super().getsockopt(level, name)

    def listen(self, backlog: int = 0) -> None:
        self._require_open()
        if self._stream:
            raise _error(errno.EINVAL)
        if not self.port:
            self.bind((ANY, 0))
        self._listener = self._listener or ListeningPort(self.host, self._note_change)
        self._streams.listeners[self.port] = self._listener

    def accept(self) -> tuple[socket.socket, Address]:
        if not self._listener:
            raise _error(errno.EINVAL)
        if not self._listener.waiting:
            self._would_block()
        stream = self._listener.waiting.popleft()
        sock = self._sockets.new(socket.AF_INET, socket.SOCK_STREAM, self.proto)
        assert isinstance(sock, StreamSocket)
        sock.host = LOCALHOST if stream.link == LOCAL else self._interface.address
        sock.port = self.port
        sock._join(stream)
        return sock, sock.getpeername()

    def connect(self, address: Any) -> None:
        self._require_open()
        if self._stream and not self._stream.connection.over:
            raise _error(errno.EISCONN if self._stream.connection.established else errno.EALREADY)
        link, port = self._aim_at(address)
        if self._timeout == 0:
            self._join(self._streams.connect(link, self.port, port))
        self._would_block(errno.EINPROGRESS)

    def send(self, data: Any, flags: int = 0) -> int:
        end = self._touch().connection
        if end.error or end.shut:
            raise _error(end.error or errno.EPIPE)
        if not (end.established and end.room):
            self._would_block()
        return end.write(memoryview(data).cast("B"))

    def recvfrom(self, size: int, flags: int = 0) -> tuple[bytes, Any]:
        end = self._touch().connection
        if not end.inbound and end.was_reset:
            raise _error(errno.ECONNRESET)
        if not (end.inbound or end.at_eof):
            if end.over:
                raise _error(end.error)
            self._would_block()
        data = bytes(end.inbound[:size])
        if not flags & socket.MSG_PEEK:
            del end.inbound[:size]
        return data, None

    def shutdown(self, how: int) -> None:
        self._touch().connection.shut |= how != socket.SHUT_RD

    def close(self) -> None:
        if self.descriptor >= 0 and self._stream:
            linger = self._options.get((socket.SOL_SOCKET, socket.SO_LINGER))
            self._streams.close(self._stream, abort=linger == _NO_LINGER)
        if self.descriptor >= 0 and self._listener:
            self._streams.stop_listening(self.port)
        super().close()

    def _join(self, stream: StreamEnd) -> None:
        self._stream, stream.changed = stream, self._note_change
        self._peer = self._interface.addresses[stream.link], stream.peer_port

    def _touch(self) -> StreamEnd:
        self._require_open()
        if not self._stream:
            raise _error(errno.ENOTCONN)
        self._interface.refuse_collector()
        self._streams.touched[self._stream] = None
        return self._stream
