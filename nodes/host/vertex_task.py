"""`VertexTask`: one life of one vertex, as the trio task behind its `Node`."""

import math
import types
from collections.abc import Callable, Generator
from contextvars import copy_context
from functools import partial
from typing import Any

import trio
from trio.lowlevel import Abort, Task, current_task

from vicinal.nodes.host.status_page import NOBODY
from vicinal.nodes.host.tracebacks import FORGOT_AWAIT, NotRepeatable
from vicinal.nodes.host.trio_internals import may_be_cancelled, park, parking_request, scopes_around
from vicinal.nodes.inbox import Inbox
from vicinal.nodes.node import Node
from vicinal.nodes.state.randomness import Drawer

_MOST_REFUSALS = 100  # a `finally` block may try a few more exchanges


class RunOver(BaseException):
    """Unwinds the programs that wanted another round."""


class VertexTask(Drawer):
    __slots__ = (
        *("_refusals", "_request", "_tasks", "cancelled", "live", "node", "parked"),
        *("in_place", "position", "releases", "root", "slots", "values"),
    )

    node: Node

    def __init__(self, tasks: Any, position: int, slots: slice) -> None:
        super().__init__()
        self.position, self.slots = position, slots
        self.live = True
        self.root: Task | None = None
        self.parked: Task | None = None  # the root or one of its children, while in `exchange`
        self.cancelled = False  # whether it parked inside a cancelled scope
        self.releases: tuple[Callable[[], object], ...] = ()  # for a crash
        self.values: list[Any] | None = None  # its own, of the program's variables
        self.in_place: Callable[[Inbox], bool] | None = None
        self._tasks = tasks
        self._refusals = 0
        self._request = parking_request(self._defer_cancellation)

    @property
    def key(self) -> tuple[object, ...]:
        return self._key or (self._tasks.seed, self.node.id, self.node.restarts)

    async def check_may_exchange(self) -> None:
        if self.cancelled:
            self.cancelled = False
            await trio.lowlevel.checkpoint_if_cancelled()
        if self.parked and self._tasks.mail is None:
            self._refusals += 1
            if self._refusals > _MOST_REFUSALS:  # it catches everything, and would never end
                self._tasks.abandon(self)
                await park(self._request)
            raise RunOver
        if self.parked:
            raise RuntimeError(
                "two tasks of one vertex are in exchange() at once; a round is one call"
            )

    @types.coroutine
    def next_inbox(self) -> Generator[object, object, Inbox]:
        """It yields to trio itself, as `park` does, which saves every round a frame."""
        tasks, status = self._tasks, self._tasks.status
        self.parked = current_task()
        status[0] = NOBODY
        tasks.running -= 1
        if tasks.running or not tasks.cross_barrier(self):
            yield self._request
        if status[0] != NOBODY:
            tasks.follow_every_step()
        status[0] = self.position
        if self.values:
            tasks.isolation.enter(self.values)
        if tasks.mail is None:
            raise RunOver
        self.parked = None
        inbox: Inbox = tasks.mail.inbox(self.position, self.node.neighbors, self.slots)
        return inbox

    def step_in_place(self, step: Callable[[Inbox], bool]) -> None:
        run: Callable[..., bool] = copy_context().run
        self.in_place = partial(run, step)
        self._tasks.any_in_place = True

    def may_stay_parked(self) -> bool:
        """Its other tasks get their steps round by round, and a cancellation ends it after one."""
        task = current_task()
        if task is not self.root or any(nursery.child_tasks for nursery in task.child_nurseries):
            return False
        return not may_be_cancelled(task) or not any(
            scope.cancel_called or scope.deadline < math.inf for scope in scopes_around(task)
        )

    def adopt(self, child: Any) -> None:
        self._tasks.adopt(child)

    def forgot_await(self, file: str, line: int) -> None:
        self._tasks.refuse(self, NotRepeatable(FORGOT_AWAIT, f'  File "{file}", line {line}'))

    def end(self) -> None:
        """Drop what refers back to it, so that its memory needs no collector."""
        self.live, self._key = False, self.key  # for threads that outlive it
        self.values = self.in_place = self._request = self.root = None
        self.releases = ()
        del self.node

    def _defer_cancellation(self, raise_cancel: object) -> Abort:
        """A round that has begun cannot be taken back, so the next exchange raises instead."""
        self.cancelled = True
        self._tasks.expect_deadlines = True
        return Abort.FAILED
