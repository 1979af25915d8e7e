"""Makes what a vertex's own tasks do the same wherever it runs, and however fast.

They run in the order in which they were started. Once the vertex is in `exchange` they go on until
none is ready, and the round waits for that. Those that are always ready are held after a fixed
number of steps, until the vertex has its inbox; those of a crashed vertex are held for good.
"""

import math
from collections.abc import Iterator
from typing import Any

import trio
from trio.lowlevel import Task

from vicinal.nodes.host.tracebacks import NotRepeatable
from vicinal.nodes.host.trio_internals import scopes_around, timed_out
from vicinal.nodes.state.randomness import drawer

MOST_STEPS_IN_EXCHANGE = 100

_COUNT_ROUNDS = """\
How many rounds fit in a time depends on the machine's speed, so count rounds instead:
    last = node.round + 50
    while node.round < last:
        inbox = await node.exchange()"""


class TaskOrder:
    def __init__(self) -> None:
        self.busy = False  # whether any vertex's task is in the present batch
        self.most_steps: float = MOST_STEPS_IN_EXCHANGE
        self.holds_crashed = True
        self._steps: dict[Any, int] = {}  # of each parked vertex's other tasks, in this round
        self._held: dict[Any, list[Task]] = {}

    def __call__(self, ready: list[Task]) -> list[Task]:
        vertices: list[Any] = [task.context.get(drawer) for task in ready]
        woken = {v for v, task in zip(vertices, ready, strict=True) if v and v.parked is task}
        batch: list[Task] = []
        for vertex in woken:
            self._steps.pop(vertex, None)
            batch += self._held.pop(vertex, ())
        waiting = {vertex for vertex in vertices if vertex and vertex.parked} - woken
        for vertex in waiting:
            self._steps[vertex] = self._steps.get(vertex, 0) + 1
        self.busy = bool(batch)
        for vertex, task in zip(vertices, ready, strict=True):
            if vertex in waiting and (
                self._steps[vertex] > self.most_steps if vertex.live else self.holds_crashed
            ):
                self._held.setdefault(vertex, []).append(task)
            else:
                self.busy |= vertex is not None
                batch.append(task)
        return batch


class Deadlines:
    """Notices a wall-clock deadline that decides what a vertex does in which round."""

    def __init__(self) -> None:
        # For each vertex: how many barriers each of its deadlines has spanned.
        self.pending: dict[Any, dict[trio.CancelScope, int]] = {}

    def note(self, vertex: Any) -> None:
        """At a barrier. One that another task waits out beside one exchange decides nothing."""
        before = self.pending.pop(vertex, {})
        now: dict[trio.CancelScope, int] = {}
        for task in _family(vertex.root):
            for scope in scopes_around(task):
                if scope.deadline < math.inf:
                    count = 2 if task is vertex.parked else before.get(scope, 0) + 1
                    now[scope] = max(now.get(scope, 0), count)
        if now:
            self.pending[vertex] = now

    def failure(self, vertex: Any) -> NotRepeatable | None:
        spans = self.pending.get(vertex, {})
        if any(count > 1 and timed_out(scope) for scope, count in spans.items()):
            return NotRepeatable("a trio deadline ran out while it took rounds", _COUNT_ROUNDS)
        return None


def _family(task: Task) -> Iterator[Task]:
    yield task
    for nursery in task.child_nurseries:
        for child in nursery.child_tasks:
            yield from _family(child)
