"""The one place that uses private parts of asyncio. tests/test_library_internals.py checks them.

asyncio has no public way to run a loop for a moment on another clock, and `run_forever` costs
more than a vertex's usual step. So this subclass keeps asyncio's transports, servers and TLS, and
replaces what runs the callbacks and the timers.
"""

import asyncio
import math
import selectors
import threading
from asyncio import TimerHandle
from asyncio.selector_events import BaseSelectorEventLoop
from asyncio.sslproto import SSLProtocol
from collections import deque
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any

running_loop: Callable[[], Any] = asyncio._get_running_loop  # None outside one
set_running_loop = asyncio._set_running_loop

FATAL_ERRORS = [
    (vars(asyncio.selector_events)["_SelectorTransport"], "_fatal_error"),
    (SSLProtocol, "_fatal_error"),
]

_FEW_CANCELLED = 100


def is_unretrieved(task: Any) -> bool:
    """Whether it has raised, and nobody has asked. Asking by `exception()` would change that."""
    return bool(task._log_traceback)


def exception_of(task: Any) -> BaseException | None:
    """It still counts as not retrieved."""
    error: BaseException | None = task._exception
    return error


def is_unwatched_handler(caller: Any) -> bool:
    """Whether a task made in this frame is `start_server`'s, which 3.11 holds and never asks."""
    return bool(caller.f_code is asyncio.StreamReaderProtocol.connection_made.__code__)


def forget(task: Any) -> None:
    """Have nothing logged if it is freed before it is done."""
    task._log_destroy_pending = False


class SteppedLoop(BaseSelectorEventLoop):
    """A loop that never waits: its owner sets `now`, and runs what is ready."""

    _ready: deque[Any]
    _selector: Any
    _transports: Any
    _process_events: Any

    def __init__(self, selector: selectors.BaseSelector, transports: dict[int, Any]) -> None:
        """`transports` are kept by descriptor, where asyncio would leave them to the collector."""
        self.now = 0.0
        self.due_by = 0.0  # timers up to this time, a rounding error later, fire now
        self._timers: list[tuple[float, int, Any]] = []  # those of one time in the order made
        self._overdue: list[Any] = []  # timers that were made for a time that has come
        self._timers_made = self._timers_cancelled = 0
        super().__init__(selector)
        self.set_debug(False)  # whatever the environment says
        self.thread = self._thread_id = threading.get_ident()
        self.ready = self._ready
        self._transports = transports

    def time(self) -> float:
        return self.now

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        return self._add_timer(self.now + delay, callback, args, context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        return self._add_timer(when, callback, args, context)

    def next_timer(self) -> float:
        timers = self._timers
        while timers and timers[0][2]._cancelled:
            heappop(timers)
        return timers[0][0] if timers else math.inf

    def release_first_timers(self) -> None:
        """Those of the earliest time. What they wake must run before any later timer does."""
        timers, when = self._timers, self._timers[0][0]
        while timers and timers[0][0] == when:
            self._ready.append(heappop(timers)[2])

    def run_ready(self) -> None:
        """One iteration: what these callbacks schedule waits for the next."""
        ready = self._ready
        if self._overdue:
            ready += sorted(self._overdue)
            self._overdue.clear()
        for _ in range(len(ready)):
            handle = ready.popleft()
            if not handle._cancelled:
                handle._run()
        handle = None  # on 3.12 a task's traceback keeps this frame, which must not keep the task

    def poll(self) -> None:
        self._process_events(self._selector.select(0))

    def read_now(self, key: selectors.SelectorKey) -> None:
        """Run a socket's reader, if it has one, without a turn through the selector."""
        reader = key.data[0]
        if reader and not reader._cancelled:
            reader._run()

    def end(self) -> None:
        self._thread_id = None  # type: ignore[assignment]
        self._timers.clear()
        self.close()

    def _add_timer(self, when: float, callback: Any, args: Any, context: Any) -> TimerHandle:
        timer = TimerHandle(when, callback, args, self, context)
        if when <= self.now:
            self._overdue.append(timer)
            self.call_soon(int)  # so that there is a next iteration
        elif when < math.inf:
            self._timers_made += 1
            if when <= self.due_by:  # or a loop of such waits would never let time pass
                when = math.nextafter(self.due_by, math.inf)
            heappush(self._timers, (when, self._timers_made, timer))
        elif when != math.inf:
            raise ValueError("Invalid delay: NaN (not a number)")
        return timer

    def _timer_handle_cancelled(self, handle: TimerHandle) -> None:
        self._timers_cancelled += 1
        if self._timers_cancelled > _FEW_CANCELLED + len(self._timers) // 2:
            self._timers[:] = [entry for entry in self._timers if not entry[2]._cancelled]
            self._timers_cancelled = 0
            heapify(self._timers)

    def _needs_no_pipe(self) -> None:
        """No other thread ever wakes it."""

    _make_self_pipe = _close_self_pipe = _write_to_self = _needs_no_pipe
