"""`Connection`: one end of a reliable, ordered stream over packets that may be lost or doubled.

It is a small TCP with no I/O of its own, and its times are rounds. The opening takes position 0
of a stream, its bytes follow, and its end takes one more. A segment out of order is dropped,
since a timeout sends everything from the first unacknowledged position again.

A header has `ids` (the sender's and the receiver's, which tell a connection from earlier ones),
`flags` (TCP's, `probe`, `closed` once the sender reads no more, and `abort` if its end is a
reset), `seq` (its first position), `ack` (the next position expected), `limit` (the first that
there is no room for) and `seen` (the other end's limit, as last heard).
"""

import errno
import math
from typing import Any

BUFFER = 256 << 10  # bytes, in each direction at each end
CONNECT_S, SILENCE_S, CLOSE_S = 127, 924, 60  # Linux's timeouts

_FIRST_WAIT = 3  # rounds; an answer takes two
_LONGEST_WAIT_S = 1
_FEWEST_TRIES = 16  # before a timeout, however long a round is

Header = dict[str, Any]


def reset_for(header: Header) -> Header:
    return {"flags": ["rst"], "ids": header["ids"][::-1]}


class Connection:
    def __init__(self, id: int, peer_id: int, round: int, round_s: float) -> None:
        """`peer_id` is 0 at the end that opens it."""
        self.id, self.peer_id = id, peer_id
        self.inbound = bytearray()
        self.outbound = bytearray()  # not yet acknowledged
        self.established = False
        self.at_eof = False  # nothing will be added to `inbound`
        self.shut = False  # nor to `outbound`
        self.closed = False  # and `inbound` will not be read
        self.peer_closed = False
        self.was_reset = False  # after `inbound` comes an error, and no clean end
        self._aborts = False
        self.over = False  # it sends nothing more
        self.error = 0
        self.due: float = math.inf  # the round of its next timeout
        self._round_s = round_s
        self._longest_wait = max(int(_LONGEST_WAIT_S / round_s), _FIRST_WAIT)
        self._wait = _FIRST_WAIT
        self._acked = self._sent = self._received = 0
        self._written = 1  # the position after the last byte
        self._limit = self._peer_limit = self._peer_seen = 1 + BUFFER
        self._heard = self._progressed = round
        self._owes_ack = self._owes_probe = False

    @property
    def room(self) -> int:
        return BUFFER - len(self.outbound)

    def write(self, data: memoryview) -> int:
        """Gives how much of it there was room for."""
        taken = data[: self.room]
        if self.peer_closed:  # as in TCP, only the next write learns of it
            self.error = errno.EPIPE
            return len(taken)
        self.outbound += taken
        self._written += len(taken)
        return len(taken)

    def receive(self, header: Header, data: bytes, round: int) -> None:
        flags = header["flags"]
        if "rst" in flags:
            return self._end(errno.ECONNRESET if self.established else errno.ECONNREFUSED)
        self.peer_id, self._heard = header["ids"][0], round
        if header["ack"] > self._acked:
            del self.outbound[: header["ack"] - max(self._acked, 1)]
            self._acked, self._sent = header["ack"], max(self._sent, header["ack"])
            self.established = True
            self._note_progress(round)
        if header["limit"] > self._peer_limit:
            if self._sent >= self._peer_limit:
                self._note_progress(round)
            self._peer_limit = header["limit"]
        self._peer_seen = max(self._peer_seen, header["seen"])
        self._owes_ack |= bool(data) or any(flag in flags for flag in ("syn", "fin", "probe"))
        if "syn" in flags:
            self._received = max(self._received, 1)
        elif not self.at_eof and header["seq"] <= self._received <= header["seq"] + len(data):
            new = data[self._received - header["seq"] :]
            self.at_eof = "fin" in flags
            self.was_reset = self.at_eof and "abort" in flags
            self._received += len(new) + self.at_eof
            if not self.closed:
                self.inbound += new
        if "closed" in flags:
            self.peer_closed = True
            if self.outbound or "abort" in flags:
                self.error = errno.ECONNRESET
            self.outbound.clear()

    def segment(self, round: int, most: int = BUFFER) -> tuple[Header, bytes] | None:
        """What to send in this round, with at most so many bytes of data.

        Call it after any change, in the round that is `due`, and again if it gave the `most`.
        """
        if round >= self.due:
            self._time_out(round)
        if self.closed and (self.peer_closed or self._acked > self._written):
            self.over = True
        if self.over:
            self.due = math.inf
            return None
        seq, flags, data = self._sent, [], b""
        if not self._sent:
            flags.append("syn")
            self._sent = 1
        elif self.established and not self.peer_closed:
            first = max(self._acked, 1)
            data = bytes(self.outbound[seq - first : min(self._peer_limit, seq + most) - first])
            self._sent += len(data)
            if self.shut and self._sent == self._written:
                flags.append("fin")
                self._sent += 1
        if self._owes_probe and not (flags or data):
            flags.append("probe")
        limit = max(self._received, 1) + BUFFER - len(self.inbound)
        reopens = not self.at_eof and limit - self._limit >= BUFFER // 2
        wanted = flags or data or reopens or self._owes_ack
        if wanted:
            self._limit = max(self._limit, limit)
        self._set_timer(round)
        if not wanted:
            return None
        self._owes_ack = self._owes_probe = False
        return {
            "flags": flags + ["closed"] * self.closed + ["abort"] * self._aborts,
            "seq": seq,
            "ack": self._received,
            "limit": self._limit,
            "seen": self._peer_limit,
            "ids": [self.id, self.peer_id],
        }, data

    def close(self, round: int, abort: bool) -> None:
        """As in TCP, unread data makes it a reset, and what the peer has no room for is lost."""
        self._aborts = abort or bool(self.inbound)
        if self._aborts and self._written > self._peer_limit:
            del self.outbound[self._peer_limit - max(self._acked, 1) :]
            self._written = self._peer_limit
        self.closed = self.shut = True
        self._progressed = round
        self.inbound.clear()
        self.over |= not self.established

    def _note_progress(self, round: int) -> None:
        self._wait, self._progressed, self.due = _FIRST_WAIT, round, math.inf

    def _set_timer(self, round: int) -> None:
        # A writer that waits for room sends probes for SILENCE_S, to find a peer that has died.
        # Then it stops, so that two writers that never read count as a deadlock. A reader that
        # makes room therefore repeats its new limit until the writer has seen it.
        asks = self.outbound and (self.closed or not self._lasted(self._progressed, round))
        has_news = not self.at_eof and self._peer_seen <= self._received < self._limit
        if self.peer_closed or not (self._sent > self._acked or asks or has_news):
            self.due = math.inf
        elif self.due == math.inf:
            self.due, self._heard = round + self._wait, round

    def _time_out(self, round: int) -> None:
        seconds = SILENCE_S if self.established else CONNECT_S
        if self.closed and not self.outbound:
            seconds = CLOSE_S
        if self._lasted(self._progressed if self.closed else self._heard, round, seconds):
            return self._end(errno.ETIMEDOUT)
        self._sent, self._owes_probe = self._acked, True
        self._wait = min(2 * self._wait, self._longest_wait)
        self.due = round + self._wait

    def _lasted(self, since: int, round: int, seconds: float = SILENCE_S) -> bool:
        return round - since >= max(seconds / self._round_s, _FEWEST_TRIES * _FIRST_WAIT)

    def _end(self, error: int) -> None:
        self.error = errno.EPIPE if self.at_eof else error
        self.over = True
        self.outbound.clear()
