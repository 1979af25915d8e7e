"""The one place that relies on more of trio than it documents.

`park` and `GO_ON` are `wait_task_rescheduled` and the outcome of `reschedule`, without what those
allocate on every call, which is a fifth of a vertex's round. Neither trio's request nor the outcome
has state, so each is made once.
"""

import types
from collections.abc import Callable, Generator
from typing import Any

import outcome
from trio.lowlevel import Abort, wait_task_rescheduled

GO_ON = outcome.Value(None)  # for `reschedule`; `park` never unwraps it


def parking_request(on_cancel: Callable[[Any], Abort]) -> object:
    """What `wait_task_rescheduled(on_cancel)` would yield to trio."""
    return wait_task_rescheduled(on_cancel).send(None)


@types.coroutine
def park(request: object) -> Generator[object, object, None]:
    yield request
