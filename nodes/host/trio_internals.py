"""The one place that relies on more of trio than it documents.

trio has no public way to fix the order of its tasks, or to see the cancel scopes around one. And
`park` with `GO_ON` is `wait_task_rescheduled` with `reschedule`, without what those allocate on
every call, which is a fifth of a vertex's round.
"""

import threading
import types
from collections.abc import Callable, Generator, Iterator
from typing import Any

import outcome
import trio
from trio.lowlevel import Abort, Task, wait_task_rescheduled

GO_ON = outcome.Value(None)  # for `reschedule`; `park` never unwraps it

_loop: Any = trio._core._run
_this_thread = threading.local()


def parking_request(on_cancel: Callable[[Any], Abort]) -> object:
    """What `wait_task_rescheduled(on_cancel)` would yield to trio. It can be used many times."""
    return wait_task_rescheduled(on_cancel).send(None)


def rescheduler() -> Callable[[Task, object], None]:
    """`reschedule` for this thread's loop, without the search for that loop in every call."""
    task: Any = trio.lowlevel.current_task()
    found: Callable[[Task, object], None] = task._runner.reschedule
    return found


@types.coroutine
def park(request: object) -> Generator[object, object, None]:
    yield request


class _Scheduling:
    """Stands in for the switch and the generator by which Hypothesis orders trio's tasks."""

    def __init__(self) -> None:
        self._switch, self._random = _loop._ALLOW_DETERMINISTIC_SCHEDULING, _loop._r

    def __bool__(self) -> bool:
        return bool(getattr(_this_thread, "order", None) or self._switch)

    def shuffle(self, batch: list[Task]) -> None:
        if order := getattr(_this_thread, "order", None):
            batch[:] = order(batch)[::-1]  # trio takes them from the end
        else:
            self._random.shuffle(batch)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._random, name)


def order_tasks(order: Callable[[list[Task]], list[Task]] | None) -> None:
    """In this thread, `order` gets the ready tasks, oldest first, and gives those to run."""
    if order and not isinstance(_loop._r, _Scheduling):
        _loop._r = _loop._ALLOW_DETERMINISTIC_SCHEDULING = _Scheduling()
    _this_thread.order = order


def may_be_cancelled(task: Any) -> bool:
    """Whether the task is cancelled, or any task of its loop has a deadline."""
    return bool(task._runner.deadlines._active or task._cancel_status.effectively_cancelled)


def scopes_around(task: Any) -> Iterator[trio.CancelScope]:
    status = task._cancel_status
    while status:
        yield status._scope
        status = status.parent


def timed_out(scope: Any) -> bool:
    return bool(scope.cancelled_caught and scope._cancel_reason.source == "deadline")
