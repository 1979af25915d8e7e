"""A host's vertices as trio tasks.

No task pumps messages. Each vertex parks in `exchange`, and the last one to arrive takes the host
through the barrier and goes straight on, which spares a lone vertex every trip through trio's loop.
"""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from math import inf
from typing import Any

import trio
from trio.lowlevel import Task, reschedule

from vicinal.nodes.coins import Coins
from vicinal.nodes.context import own_copy
from vicinal.nodes.energy import Meter
from vicinal.nodes.host.status_page import NOBODY, StatusPage
from vicinal.nodes.host.trio_internals import GO_ON
from vicinal.nodes.inbox import Inbox, Mail
from vicinal.nodes.node import Node
from vicinal.nodes.protocol import Job, Setup
from vicinal.transport.codec import Unsendable, decode, encoder

current_node: ContextVar[Node | None] = ContextVar("current_node", default=None)


class RunOver(BaseException):
    """Unwinds the programs that wanted another round."""


class _NoMoreMail:
    def inbox(self, position: int, neighbors: tuple[Any, ...], slots: slice) -> Inbox:
        raise RunOver


class _MarkEveryStep(trio.abc.Instrument):
    def __init__(self, marker: Any) -> None:
        self._marker = marker

    def before_task_step(self, task: Task) -> None:
        node = task.context.get(current_node)
        self._marker[0] = node._position if node else NOBODY


class Crew:
    def __init__(
        self,
        job: Job,
        setup: Setup,
        marker: StatusPage,
        nursery: trio.Nursery,
        turn: Callable[[], None],
        fail: Callable[[Node, BaseException], None],
    ) -> None:
        """`turn` returns once some vertex can run again, or the run is over."""
        self.graph = graph = setup.graph
        self.seed = setup.settings.seed
        self.message_limit = setup.settings.message_limit
        self.round = setup.round
        self.marker = marker.cells
        self.encode = encoder()
        self.coins = Coins()
        energy = setup.settings.energy
        self.meter = Meter(energy, len(graph.vertices), graph.attrs) if energy else None
        if self.meter and setup.spent is not None:
            self.meter.spent[:] = setup.spent

        self.live: dict[int, Node] = {}
        self.running = 0  # live vertices that have not reached the barrier
        self.cancelled: set[int] = set()  # vertices that parked inside a cancelled scope
        self.halted: list[Node] = []
        self.on_crash: dict[Node, list[Callable[[], object]]] = {}
        self.unwound = trio.Event()

        # What this round's programs were given, and what they leave for the host.
        self.mail: Mail | _NoMoreMail = _NoMoreMail()
        self.inputs: dict[int, list[bytes]] = {}
        self.outbox = [b""] * len(graph.neighbors)
        self.sleeping: list[int] = []
        self.unicasting: list[int] = []
        self.events: list[list[Any]] = []
        self.results: dict[int, bytes] = {}

        self._job = job
        self._nursery = nursery
        self._turn = turn
        self._fail = fail
        self._leader: Node | None = None
        self._tracker: _MarkEveryStep | None = None
        self._over = self._interrupted = False

    def start(self, positions: Iterable[int]) -> None:
        graph = self.graph
        labels, neighbors = graph.labels.tolist(), tuple(graph.neighbor_labels.tolist())
        offsets = graph.offsets.tolist()
        for position in positions:
            slots = slice(offsets[position], offsets[position + 1])
            node = Node(self, position, labels[position], neighbors[slots], slots)
            self._nursery.start_soon(self._live, node, name="vertex")
            self.live[position] = node
            self.running += 1

    def restore(self, position: int, restarts: int, store: bytes | None) -> None:
        """Give a vertex that has just been started what it kept from before its crash."""
        node = self.live[position]
        node.restarts = restarts
        node.store = decode(store) if store else {}
        self.inputs.pop(position, None)

    def halt(self, positions: list[int]) -> list[Node]:
        """These vertices stay parked for good, so nothing more of their programs runs."""
        nodes = [self.live.pop(position) for position in positions]
        self.halted += nodes
        self.forget(nodes)
        for node in nodes:
            for release in self.on_crash.pop(node, ()):
                release()
            for nursery in node._root.child_nurseries if node._root else ():
                nursery.cancel_scope.cancel()  # a task cannot be frozen, so its helpers are ended
        return nodes

    def forget(self, dead: list[Node]) -> None:
        """Undo what they did in this round, as the death of a process would."""
        self.sleeping = [position for position in self.sleeping if position in self.live]
        self.unicasting = [position for position in self.unicasting if position in self.live]
        for node in dead:
            self.cancelled.discard(node._position)
            self.outbox[node._slots] = [b""] * len(node.neighbors)
            self.coins.rewind(range(node._slots.start, node._slots.stop))

    def is_live(self, node: Node) -> bool:
        return self.live.get(node._position) is node

    def late_for_barrier(self) -> list[Node]:
        """The vertices that have not parked, the running one first."""
        late = [node for node in self.live.values() if not node._parked]
        return sorted(late, key=lambda node: node._position != self.marker[0])

    def begin_round(self, mail: Mail) -> None:
        self.round += 1
        self.outbox = [b""] * len(self.outbox)
        self.sleeping, self.unicasting = [], []
        self._wake(self.live.values(), mail)

    def unwind(self, nodes: Iterable[Node]) -> None:
        """End these parked vertices, and then set `unwound`."""
        self._over = True
        self._wake([node for node in nodes if node._parked], _NoMoreMail())
        if not self.running:
            self.unwound.set()

    def enter(self, position: int) -> None:
        """Note which vertex runs from here to its next exchange."""
        if self.marker[0] != NOBODY and not self._tracker:
            # Another vertex has yielded between rounds. Marking each step is exact, but slower.
            self._tracker = _MarkEveryStep(self.marker)
            trio.lowlevel.add_instrument(self._tracker)
        self.marker[0] = position

    async def cross_barrier(self, node: Node) -> bool:
        """Called by the last vertex to park. False if it is not among those that go on."""
        self._leader = node
        self._turn()
        if self._leader:
            self._leader = None
            return False
        task = node._parked
        assert task
        if (deadline := trio.current_effective_deadline()) == -inf:
            self.cancelled.add(node._position)
        if deadline < inf or task is not node._root or task.child_nurseries:
            # Only trio's loop runs the vertex's own tasks, and notices its deadlines.
            await trio.lowlevel.cancel_shielded_checkpoint()
        return True

    async def raise_if_cancelled(self, node: Node) -> None:
        self.cancelled.remove(node._position)
        await trio.lowlevel.checkpoint_if_cancelled()

    def second_exchange(self) -> BaseException:
        if self._over:
            return RunOver()
        return RuntimeError(
            "two tasks of one vertex are in exchange() at once; a round is one call"
        )

    def emit(self, node: Node, values: dict[str, Any]) -> None:
        if self.is_live(node):
            self.events.append([node.index, self.round, self.encode(values)])

    def _wake(self, nodes: Any, mail: Mail | _NoMoreMail) -> None:
        self.mail = mail
        self.running += len(nodes)
        leader = self._leader
        for node in nodes:
            if node is leader:
                self._leader = None
            else:
                reschedule(node._parked, GO_ON)

    async def _live(self, node: Node) -> None:
        position = node._position
        node._root = trio.lowlevel.current_task()
        current_node.set(node)
        self.enter(position)
        program, params = self._job[self.graph.programs.get(position, 0)]
        try:
            if self._interrupted:
                raise RunOver
            result = await program(node, **own_copy(params))
            if not self._over:
                self.results[position] = self._encode_result(result)
        except RunOver:
            if not self._over:  # thrown in from outside, so no other vertex may go on either
                self._interrupted, self.mail = True, _NoMoreMail()
        except BaseException as error:
            if not self._over:
                self._fail(node, error)
        self.marker[0] = NOBODY
        self.on_crash.pop(node, None)
        self.live.pop(position, None)
        self.running -= 1
        if not self.running:
            if self._over:
                self.unwound.set()
            else:
                self._turn()

    def _encode_result(self, result: Any) -> bytes:
        try:
            return self.encode(result)
        except Unsendable as error:
            raise Unsendable(f"the program's result: {error}") from None
