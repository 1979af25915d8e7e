"""The round barrier's state: who has yet to answer, and until when. No I/O happens here."""

import math
from collections.abc import Mapping

from vicinal.nodes.protocol import Report, unpack_report
from vicinal.transport.frames import EMPTY, FrameBuffer

_GRACE_S = 1.0
_LONGEST_WAIT_S = 0.5  # the launcher looks at the clock more often than that


class Barrier:
    """It opens when every host that was given a command has answered, or has died."""

    def __init__(self) -> None:
        self.awaited: dict[int, None] = {}  # in the order in which they were asked
        self.deadline = math.inf
        self.quiet = False  # whether all that has come since `begin` is empty answers
        self._seen = 0.0  # the last time
        self._unread: dict[int, FrameBuffer] = {}
        self._stalled: list[tuple[float, int]] = []  # when each goes on, the earliest last

    @property
    def is_open(self) -> bool:
        return not (self.awaited or self._stalled)

    @property
    def next_event(self) -> float:
        """The time at which something is due even if no host speaks."""
        return min(self.deadline, self._stalled[-1][0]) if self._stalled else self.deadline

    def begin(self, now: float, timeout: float, stalls: Mapping[int, float]) -> None:
        """`stalls` has the seconds for which each of some hosts is stopped."""
        self.awaited, self.deadline, self.quiet, self._seen = {}, now + timeout, True, now
        self._stalled = sorted(((now + s, host) for host, s in stalls.items()), reverse=True)

    def feed(self, host: int, data: bytes) -> list[Report]:
        """Take bytes from a host's control link, and give the reports that they complete."""
        if data == EMPTY and host not in self._unread:
            self.awaited.pop(host, None)
            return []
        self.quiet, reports = False, []
        buffer = self._unread.setdefault(host, FrameBuffer())
        buffer.feed(data)
        for answers, report in map(unpack_report, iter(buffer.pop, None)):
            reports.append(report)
            if answers:
                self.awaited.pop(host, None)
        if not buffer.data:
            del self._unread[host]
        return reports

    def is_overdue(self, now: float) -> bool:
        """Time in which the launcher did not run, as in a suspended machine, does not count."""
        self.deadline += max(now - self._seen - _LONGEST_WAIT_S, 0)
        self._seen = now
        return now >= self.deadline

    def forget(self, host: int) -> None:
        self.awaited.pop(host, None)
        self._unread.pop(host, None)

    def take_resumed(self, now: float) -> list[int]:
        """The stalled hosts whose time is up."""
        hosts = []
        while self._stalled and self._stalled[-1][0] <= now:
            hosts.append(self._stalled.pop()[1])
        return hosts

    def give_up_soon(self, now: float) -> None:
        """The run has failed. Wait a moment for other failures, to name the first vertex's."""
        self.deadline = min(self.deadline, now + _GRACE_S)
