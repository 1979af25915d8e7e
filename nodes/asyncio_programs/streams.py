"""`Streams`: a vertex's connections, the packets that reach them, and their timeouts."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vicinal.nodes.asyncio_programs.addresses import LOCALHOST
from vicinal.nodes.asyncio_programs.connection import Connection, Header, reset_for
from vicinal.nodes.asyncio_programs.interface import LOCAL, Interface
from vicinal.nodes.context import Context

_IDS_PER_LIFE = 10**9
_REMEMBERED = 64  # connections that ended last
_HEADER_BYTES = 128  # at most, with the rest of a packet


@dataclass(eq=False)
class StreamEnd:
    connection: Connection
    link: int
    port: int
    peer_port: int
    changed: Callable[[], None] = lambda: None  # tells its socket


class ListeningPort:
    def __init__(self, host: str, changed: Callable[[], None]) -> None:
        self.host, self.changed = host, changed
        self.waiting: deque[StreamEnd] = deque()  # established, and not yet accepted


class Streams:
    def __init__(self, context: Context, interface: Interface, restarts: int) -> None:
        self.listeners: dict[int, ListeningPort] = {}  # by port
        self.open: dict[int, StreamEnd] = {}  # by id
        self.touched: dict[StreamEnd, None] = {}  # those that may have something to send
        self.due: float = math.inf  # no timeout comes before this round
        self._context, self._interface = context, interface
        self._last_id = restarts * _IDS_PER_LIFE
        self._accepted: dict[tuple[int, int], StreamEnd] = {}  # by link and the peer's id
        self._timed: dict[StreamEnd, None] = {}
        self._held: dict[
            StreamEnd, None
        ] = {}  # for the next round, as their link's message is full
        self._round = -1
        self._spent: Counter[int] = Counter()  # bytes in that round, by link
        self._ended: deque[StreamEnd] = deque(maxlen=_REMEMBERED)

    def connect(self, link: int, port: int, peer_port: int, peer_id: int = 0) -> StreamEnd:
        context = self._context
        self._last_id += 1
        connection = Connection(self._last_id, peer_id, context.round, context.settings.round_s)
        stream = self.open[connection.id] = StreamEnd(connection, link, port, peer_port)
        self.touched[stream] = None
        return stream

    def close(self, stream: StreamEnd, abort: bool) -> None:
        stream.connection.close(self._context.round, abort)
        self.touched[stream] = None

    def stop_listening(self, port: int) -> None:
        if listener := self.listeners.pop(port, None):
            while listener.waiting:
                self.close(listener.waiting.popleft(), abort=True)

    def receive(self, link: int, peer_port: int, port: int, data: bytes, header: Header) -> None:
        peer_id, id = header["ids"]
        stream = self.open.get(id) if id else self._accepted.get((link, peer_id))
        if not (stream or id) and "syn" in header["flags"] and self._listener(link, port):
            stream = self._accepted[link, peer_id] = self.connect(link, port, peer_port, peer_id)
        if not stream or stream.link != link or stream.connection.peer_id not in (0, peer_id):
            if "rst" not in header["flags"]:
                self._send(link, port, peer_port, b"", reset_for(header))
            return
        connection = stream.connection
        opening = not connection.established
        connection.receive(header, data, self._context.round)
        if opening and connection.established and self._accepted.get((link, peer_id)) is stream:
            if listener := self._listener(link, port):
                listener.waiting.append(stream)
                listener.changed()
            else:
                connection.over = True
                self._reset(stream)
        self.touched[stream] = None
        stream.changed()

    def flush(self) -> None:
        """Send what is new, and what has timed out."""
        round = self._context.round
        touched, self.touched = self.touched, {}
        if round != self._round:
            touched, self._held, self._round = self._held | touched, {}, round
            self._spent.clear()
        cut_short: dict[StreamEnd, None] = {}
        if round >= self.due:
            touched |= {s: None for s in self._timed if s.connection.due <= round}
        for stream in touched:
            connection = stream.connection
            # Half of a message is left for datagrams.
            room = max(self._context.message_limit // 2, 2 * _HEADER_BYTES)
            room -= self._spent[stream.link] + _HEADER_BYTES
            if room <= 0:
                self._held[stream] = None
                continue
            if segment := connection.segment(round, room):
                self._spent[stream.link] += len(segment[1]) + _HEADER_BYTES
                if len(segment[1]) == room:
                    cut_short[stream] = None
                self._send(stream.link, stream.port, stream.peer_port, segment[1], segment[0])
            if connection.due < math.inf:
                self._timed[stream] = None
            else:
                self._timed.pop(stream, None)
            if connection.over and connection.id in self.open:
                del self.open[connection.id]
                self._accepted.pop((stream.link, connection.peer_id), None)
                stream.changed()
                if connection.peer_closed:
                    self._ended.append(stream)
                    self._reset(stream)
        self.due = min((stream.connection.due for stream in self._timed), default=math.inf)
        self._held |= cut_short  # after those that have had no turn
        if self._held:
            self.due = round + 1

    def repeat_resets(self) -> bool:
        """For peers that missed the first, which nobody will answer later. False if none ended."""
        for stream in self._ended:
            self._reset(stream)
        return bool(self._ended)

    def _listener(self, link: int, port: int) -> ListeningPort | None:
        listener = self.listeners.get(port)
        return listener if listener and (listener.host != LOCALHOST or link == LOCAL) else None

    def _reset(self, stream: StreamEnd) -> None:
        header = reset_for({"ids": [stream.connection.peer_id, stream.connection.id]})
        self._send(stream.link, stream.port, stream.peer_port, b"", header)

    def _send(self, link: int, *packet: Any) -> None:
        self._interface.send(link, self._interface.packer.segment(*packet))
