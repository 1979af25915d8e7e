"""`Node`: all that a vertex's program can see and do."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from trio.lowlevel import Abort, Task, current_task

from vicinal.draws import digest
from vicinal.nodes.coins import Size
from vicinal.nodes.context import own_copy
from vicinal.nodes.host.status_page import NOBODY
from vicinal.nodes.host.trio_internals import park, parking_request
from vicinal.nodes.inbox import Inbox
from vicinal.transport.codec import decode

if TYPE_CHECKING:
    from vicinal.nodes.host.tasks import Crew


class _Nothing:
    def __repr__(self) -> str:
        return "nothing"


_NOTHING: Any = _Nothing()


class Node:
    """A program's first argument: `async def program(node: Node, **params)`."""

    # What the cached properties need goes in `__dict__`, which is made only when one is used.
    __slots__ = (
        "__dict__",
        "_crew",
        "_parked",
        "_parking",
        "_position",
        "_root",
        "_slots",
        "id",
        "neighbors",
        "restarts",
        "store",
    )

    id: Any
    """This vertex's label."""
    neighbors: tuple[Any, ...]
    """The neighbours' labels, in the graph's vertex order."""
    restarts: int
    """How often this vertex has restarted."""
    store: dict[Any, Any]
    """Sendable values that survive a crash."""

    def __init__(
        self, crew: "Crew", position: int, label: Any, neighbors: tuple[Any, ...], slots: slice
    ) -> None:
        self.id = label
        self.neighbors = neighbors
        self.restarts = 0
        self.store = {}
        self._crew = crew
        self._position = position
        self._slots = slots
        self._root: Task | None = None
        self._parked: Task | None = None
        self._parking = parking_request(self._defer_cancellation)

    def __repr__(self) -> str:
        return f"<Node {self.id!r} in round {self.round}>"

    async def exchange(
        self, message: Any = _NOTHING, *, to: Mapping[Any, Any] | None = None
    ) -> Inbox:
        """One round: send, pass the barrier, and return what arrived.

        `message` goes to every neighbour, and `to={u: message}` to some. With neither, only listen.
        """
        crew = self._crew
        if self._position in crew.cancelled:
            await crew.raise_if_cancelled(self)
        if self._parked:
            raise crew.second_exchange()
        if to is not None:
            self._send_to(to, message)
        elif message is not _NOTHING:
            payload = crew.encode(message)
            if len(payload) > crew.message_limit:
                raise self._too_large(payload)
            crew.outbox[self._slots] = (payload,) * len(self.neighbors)

        self._parked = current_task()
        crew.marker[0] = NOBODY
        crew.running -= 1
        if crew.running or not await crew.cross_barrier(self):
            await park(self._parking)
        crew.enter(self._position)
        inbox = crew.mail.inbox(self._position, self.neighbors, self._slots)
        self._parked = None
        return inbox

    async def sleep(self, rounds: int = 1) -> None:
        """Pass so many rounds with the radio off: neither heard nor hearing."""
        if operator.index(rounds) < 0:
            raise ValueError(f"cannot sleep for {rounds} rounds")
        told: list[bytes] = []
        for _ in range(rounds):
            if self._position in self._crew.cancelled:
                await self._crew.raise_if_cancelled(self)
            self._crew.sleeping.append(self._position)
            await self.exchange()
            told += self._crew.inputs.get(self._position, ())
            if told:
                self._crew.inputs[self._position] = told

    @property
    def round(self) -> int:
        """The number of the next exchange, from 0."""
        return self._crew.round

    @property
    def n(self) -> int:
        """The number of vertices in the graph."""
        return self._crew.graph.n

    @property
    def index(self) -> int:
        """This vertex's place in the graph's vertex order, from 0."""
        return self._crew.graph.vertices.item(self._position)

    @property
    def max_degree(self) -> int:
        return self._crew.graph.max_degree

    @cached_property
    def attrs(self) -> dict[str, Any]:
        return own_copy(self._crew.graph.attrs.get(self._position, {}))

    @cached_property
    def edge_attrs(self) -> dict[Any, dict[str, Any]]:
        """Neighbour → the attributes of the edge to it."""
        by_slot = self._crew.graph.edge_attrs
        return {u: own_copy(by_slot.get(slot, {})) for u, slot in self._slot_of.items()}

    @property
    def inputs(self) -> list[Any]:
        """What `net.tell` handed this vertex with its last inbox, or while it last slept."""
        return [decode(payload) for payload in self._crew.inputs.get(self._position, ())]

    @property
    def reading(self) -> Any:
        """This round's sensor value, or None if `readings` has none."""
        return self._crew.graph.readings.get(self._position, {}).get(self.round)

    @property
    def battery(self) -> float:
        """Joules left; infinite unless `energy` gives a battery."""
        meter, position = self._crew.meter, self._position
        return float(meter.capacity[position] - meter.spent[position]) if meter else math.inf

    @cached_property
    def rng(self) -> np.random.Generator:
        """This vertex's private randomness."""
        stream = digest(self._crew.seed, "rng", self.id, self.restarts, size=16)
        return np.random.Generator(np.random.PCG64(stream))

    def coin(self, neighbor: Any, size: Size = None) -> Any:
        """Uniform in [0, 1): the k-th call for an edge in a round gives both ends the same."""
        crew, slot = self._crew, self._slot(neighbor)
        return crew.coins.draw(slot, crew.graph.secrets.item(slot), crew.round, size)

    def flip(self, neighbor: Any, p: Any) -> Any:
        """Booleans shaped like `p`, true with those chances, from the edge's shared coins."""
        verdicts = self.coin(neighbor, np.shape(p) or None) < p
        if self._crew.is_live(self):
            self._crew.coins.count(self._slot(neighbor), self.round, verdicts)
        return verdicts

    def shared(self, size: Size = None) -> Any:
        """Uniform in [0, 1): the k-th call in a round gives every vertex the same."""
        return self._crew.coins.draw(self, (self._crew.seed, "shared"), self.round, size)

    def emit(self, /, **values: Any) -> None:
        """Record an observation in `run.events`."""
        self._crew.emit(self, values)

    def on_crash(self, release: Callable[[], object]) -> None:
        """Have `release` end what a real death would take with it, such as a child process.

        A crashed task is never resumed, so its `finally` blocks cannot do that.
        """
        self._crew.on_crash.setdefault(self, []).append(release)

    @cached_property
    def _slot_of(self) -> dict[Any, int]:
        return {u: slot for slot, u in enumerate(self.neighbors, self._slots.start)}

    def _slot(self, neighbor: Any) -> int:
        try:
            return self._slot_of[neighbor]
        except (KeyError, TypeError):
            raise ValueError(f"{neighbor!r} is not a neighbour of vertex {self.id!r}") from None

    def _send_to(self, messages: Mapping[Any, Any], broadcast: Any) -> None:
        if broadcast is not _NOTHING or not isinstance(messages, Mapping):
            raise TypeError("use either exchange(message) or exchange(to={neighbour: message})")
        crew = self._crew
        payloads = [(self._slot(u), crew.encode(message)) for u, message in messages.items()]
        for _, payload in payloads:  # all are checked first: a refused exchange sends nothing
            if len(payload) > crew.message_limit:
                raise self._too_large(payload)
        for slot, payload in payloads:
            crew.outbox[slot] = payload
        crew.unicasting.append(self._position)

    def _too_large(self, payload: bytes) -> ValueError:
        return ValueError(
            f"a message of {len(payload):,} bytes is over the limit of "
            f"{self._crew.message_limit:,}; raise max_message_bytes"
        )

    def _defer_cancellation(self, raise_cancel: object) -> Abort:
        """A round that has begun cannot be taken back, so the next exchange raises instead."""
        self._crew.cancelled.add(self._position)
        return Abort.FAILED
