"""A round's payloads, turned into each vertex's inbox."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from vicinal.nodes.protocol import Late
from vicinal.transport.codec import SentAsDict, decode, decode_joined, encode

_SMALL = 256  # bytes per message, on average
_NONE = encode(None)


class Inbox(SentAsDict):
    """Sender → message, in neighbour order. If several came from one sender, the last sent."""

    __slots__ = ("_all", "_round")

    _all: list[tuple[Any, int, Any]]
    _round: int

    @property
    def deliveries(self) -> list[tuple[Any, int, Any]]:
        """Every message that arrived, as (sender, round it was sent in, message)."""
        if hasattr(self, "_all"):
            return self._all
        return [(sender, self._round, message) for sender, message in self.items()]


class _DecodedOnUse:
    """Large messages are decoded just before their vertex runs, while they fit in the cache."""

    def __init__(self, payloads: Sequence[bytes]) -> None:
        self._payloads = payloads

    def __getitem__(self, slots: slice) -> list[Any]:
        return [decode(payload or _NONE) for payload in self._payloads[slots]]


class Mail:
    """All that one host's vertices receive in one round."""

    __slots__ = ("_complete", "_extra", "_payloads", "_round", "_values")

    def __init__(
        self, round: int, payloads: Sequence[bytes], size: int, extra: dict[int, list[Late]]
    ) -> None:
        """`size` is the payloads' bytes; `extra` has the late and repeated ones, by vertex."""
        self._round = round
        self._payloads = payloads
        self._extra = extra
        self._values: list[Any] | _DecodedOnUse
        complete = all(payloads)
        self._complete = complete and not extra
        if size > _SMALL * len(payloads):
            self._values = _DecodedOnUse(payloads)
        else:
            self._values = decode_joined(payloads if complete else [p or _NONE for p in payloads])

    def inbox(self, position: int, neighbors: tuple[Any, ...], slots: slice) -> Inbox:
        pairs = zip(neighbors, self._values[slots])  # noqa: B905 - `strict` costs a tenth here
        if self._complete:
            inbox = Inbox(pairs)
        else:
            inbox = Inbox(compress(pairs, self._payloads[slots]))
            if position in self._extra:
                inbox = self._merged(inbox, self._extra[position], neighbors, slots.start)
        inbox._round = self._round
        return inbox

    def receivers(self, owners: Sequence[int]) -> set[int]:
        """The positions whose inbox is not empty, given the position of each slot's vertex."""
        return {*compress(owners, self._payloads), *self._extra}

    def _merged(
        self, on_time: Inbox, extra: list[Late], neighbors: tuple[Any, ...], first_slot: int
    ) -> Inbox:
        arrivals = [(m.slot - first_slot, m.sent_round, decode(m.payload)) for m in extra]
        arrivals += [(i, self._round, on_time[u]) for i, u in enumerate(neighbors) if u in on_time]
        arrivals.sort(key=lambda arrival: arrival[:2])
        deliveries = [(neighbors[port], sent, message) for port, sent, message in arrivals]
        inbox = Inbox((sender, message) for sender, _, message in deliveries)
        inbox._all = deliveries
        return inbox
