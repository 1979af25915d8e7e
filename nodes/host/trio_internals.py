"""trio's `wait_task_rescheduled` and `reschedule`, without what they allocate on every call.

That is two coroutines, a request and an outcome: a fifth of a vertex's round. Neither request nor
outcome has state, so each is made once.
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
