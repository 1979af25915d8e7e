"""A host's vertices as trio tasks.

No task pumps messages. Each vertex parks in `exchange`, and the last one to arrive runs the host's
round and goes straight on, which spares a lone vertex every trip through trio's loop.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from math import inf
from typing import Any

import trio
from trio.lowlevel import Abort, Task, current_task, reschedule

from vicinal.nodes.context import own_copy
from vicinal.nodes.host.host import Host, Store
from vicinal.nodes.host.status_page import NOBODY, StatusPage
from vicinal.nodes.host.trio_internals import GO_ON, park, parking_request
from vicinal.nodes.inbox import Inbox, Mail
from vicinal.nodes.node import Node
from vicinal.nodes.protocol import Job, Restart
from vicinal.transport.codec import Unsendable, decode

current_vertex: "ContextVar[VertexTask | None]" = ContextVar("current_vertex", default=None)


class RunOver(BaseException):
    """Unwinds the programs that wanted another round."""


class VertexTask:
    """One life of one vertex: the trio task behind its `Node`."""

    __slots__ = (
        *("_request", "_tasks", "cancelled", "live", "node", "parked", "position", "releases"),
        *("root", "slots"),
    )

    node: Node

    def __init__(self, tasks: "Tasks", position: int, slots: slice) -> None:
        self.position, self.slots = position, slots
        self.live = True
        self.root: Task | None = None
        self.parked: Task | None = None  # the root or one of its children, while in `exchange`
        self.cancelled = False  # whether it parked inside a cancelled scope
        self.releases: tuple[Callable[[], object], ...] = ()  # for a crash
        self._tasks = tasks
        self._request = parking_request(self._defer_cancellation)

    async def check_may_exchange(self) -> None:
        if self.cancelled:
            self.cancelled = False
            await trio.lowlevel.checkpoint_if_cancelled()
        if self.parked and self._tasks.over:
            raise RunOver
        if self.parked:
            raise RuntimeError(
                "two tasks of one vertex are in exchange() at once; a round is one call"
            )

    async def next_inbox(self) -> Inbox:
        tasks, status = self._tasks, self._tasks.status
        self.parked = current_task()
        status[0] = NOBODY
        tasks.running -= 1
        if tasks.running or not await tasks.cross_barrier(self):
            await park(self._request)
        if status[0] != NOBODY:
            tasks.follow_every_step()
        status[0] = self.position
        if tasks.mail is None:
            raise RunOver
        self.parked = None
        return tasks.mail.inbox(self.position, self.node.neighbors, self.slots)

    def _defer_cancellation(self, raise_cancel: object) -> Abort:
        """A round that has begun cannot be taken back, so the next exchange raises instead."""
        self.cancelled = True
        return Abort.FAILED


class Tasks(trio.abc.Instrument):
    """Runs each of a host's vertices as a trio task. It is the host's `Vertices`."""

    def __init__(self, job: Job, page: StatusPage, leave: Callable[[], None] | None = None) -> None:
        """`leave` ends the process, so that crashed vertices never run their `finally` blocks."""
        self.live: dict[int, VertexTask] = {}
        self.running = 0  # live vertices that have not reached the barrier
        self.mail: Mail | None = None  # None when no vertex may go on
        self.over = False
        self.status = page.cells
        page.reset()
        self._job = job
        self._leave = leave
        self._halted: list[VertexTask] = []
        self._leader: VertexTask | None = None  # the one that is running the host's round
        self._unwound = trio.Event()
        self._scope = trio.CancelScope()
        self._token: trio.lowlevel.TrioToken | None = None
        self._following = self._interrupted = False

    def run(self, host: Host) -> None:
        self._host = host
        trio.run(self._main)

    def start(self, restarts: Mapping[int, Restart] | None) -> None:
        context, graph = self._host.context, self._host.context.graph
        labels, neighbors = graph.labels.tolist(), tuple(graph.neighbor_labels.tolist())
        offsets = graph.offsets.tolist()
        for position in range(len(labels)) if restarts is None else restarts:
            slots = slice(offsets[position], offsets[position + 1])
            vertex = self.live[position] = VertexTask(self, position, slots)
            node = vertex.node = Node(context, vertex, labels[position], neighbors[slots])
            if restarts:
                node.restarts, store, _ = restarts[position]
                node.store = decode(store) if store else {}
            self._nursery.start_soon(self._run_program, vertex, name="vertex")
            self.running += 1

    def resume(self, mail: Mail | None, vertices: Any = None) -> None:
        self.mail, leader = mail, self._leader
        vertices = self.live.values() if vertices is None else vertices
        self.running += len(vertices)
        for vertex in vertices:
            if vertex is leader:
                self._leader = None
            else:
                reschedule(vertex.parked, GO_ON)

    def halt(self, positions: list[int]) -> None:
        """They stay parked for good."""
        for vertex in map(self.live.pop, positions):
            vertex.live = False
            self._halted.append(vertex)
            for release in vertex.releases:
                release()
            for nursery in vertex.root.child_nurseries if vertex.root else ():
                nursery.cancel_scope.cancel()  # a task cannot be frozen, so its children are ended

    def store(self, position: int) -> Store:
        return self.live[position].node.store

    def cancel(self) -> None:
        """From another thread: end the programs that wait for something else than a round."""
        if self._token:
            with suppress(trio.RunFinishedError):
                self._token.run_sync_soon(self._scope.cancel)

    def late_for_barrier(self) -> list[VertexTask]:
        """The vertices that have not parked, the running one first."""
        late = [vertex for vertex in self.live.values() if not vertex.parked]
        return sorted(late, key=lambda vertex: vertex.position != self.status[0])

    async def cross_barrier(self, vertex: VertexTask) -> bool:
        """Called by the last vertex to park. False if it is not among those that go on."""
        self._leader = vertex
        self._run_rounds()
        if self._leader:
            self._leader = None
            return False
        task = vertex.parked
        assert task
        if (deadline := trio.current_effective_deadline()) == -inf:
            vertex.cancelled = True
        if deadline < inf or task is not vertex.root or task.child_nurseries:
            # Only trio's loop runs the vertex's own tasks, and notices its deadlines.
            await trio.lowlevel.cancel_shielded_checkpoint()
        return True

    def follow_every_step(self) -> None:
        """A vertex has yielded between rounds, so only trio knows which one runs."""
        if not self._following:
            self._following = True
            trio.lowlevel.add_instrument(self)

    def before_task_step(self, task: Task) -> None:
        vertex = task.context.get(current_vertex)
        self.status[0] = vertex.position if vertex else NOBODY

    async def _main(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        with self._scope:
            async with trio.open_nursery() as self._nursery:
                self._run_rounds()
                await self._unwound.wait()
                if self._leave:
                    self._leave()
                self._unwind(self._halted)

    def _run_rounds(self) -> None:
        """Until some vertex can run, or the run is over."""
        while not self.running:
            if not self._host.round():
                return self._unwind(self.live.values())

    def _unwind(self, vertices: Iterable[VertexTask]) -> None:
        self.over = True
        self.resume(None, [vertex for vertex in vertices if vertex.parked])
        if not self.running:
            self._unwound.set()

    async def _run_program(self, vertex: VertexTask) -> None:
        context, position = self._host.context, vertex.position
        vertex.root = current_task()
        current_vertex.set(vertex)
        if self.status[0] != NOBODY:
            self.follow_every_step()
        self.status[0] = position
        program, params = self._job[context.graph.programs.get(position, 0)]
        try:
            if self._interrupted:
                raise RunOver
            result = await program(vertex.node, **own_copy(params))
            if not self.over:
                context.output.results[position] = self._encode_result(result)
        except RunOver:
            if not self.over:  # thrown in from outside, so no other vertex may go on either
                self._interrupted, self.mail = True, None
        except BaseException as error:
            if not self.over:
                self._host.fail(position, error)
        self.status[0] = NOBODY
        vertex.live = False
        del vertex.node  # they refer to each other
        self.live.pop(position, None)
        self.running -= 1
        if not self.over:
            self._run_rounds()
        elif not self.running:
            self._unwound.set()

    def _encode_result(self, result: Any) -> bytes:
        try:
            return self._host.context.encode(result)
        except Unsendable as error:
            raise Unsendable(f"the program's result: {error}") from None
