"""`time`'s and `datetime`'s clocks on a vertex's loop.

Most take the loop and the real function, and then the real one's arguments.
"""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any

from vicinal.nodes.asyncio_programs.asyncio_internals import running_loop
from vicinal.nodes.asyncio_programs.loop import Loop

EPOCH = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())  # `time.time()` in round 0


def _ids(*names: str) -> list[int]:
    return [getattr(time, f"CLOCK_{name}") for name in names if hasattr(time, f"CLOCK_{name}")]


_STARTS = dict.fromkeys(_ids("REALTIME", "TAI"), EPOCH)
_STARTS |= dict.fromkeys(_ids("MONOTONIC", "MONOTONIC_RAW", "BOOTTIME", "UPTIME_RAW"), 0)


def _nanoseconds(loop: Loop, real: Any) -> int:
    return round(loop.now * 1e9)


def _of_now(loop: Loop, real: Any, seconds: float | None = None) -> Any:
    return real(EPOCH + loop.now if seconds is None else seconds)


def _strftime(loop: Loop, real: Any, format: str, *when: Any) -> Any:
    return real(format, *(when or [time.localtime()]))


def _gettime(loop: Loop, real: Any, clock: int) -> Any:
    return _STARTS[clock] + loop.now if clock in _STARTS else real(clock)


def _gettime_ns(loop: Loop, real: Any, clock: int) -> Any:
    return _STARTS[clock] * 10**9 + _nanoseconds(loop, real) if clock in _STARTS else real(clock)


OF_TIME: dict[str, Callable[..., Any]] = {
    "time": lambda loop, real: EPOCH + loop.now,
    "time_ns": lambda loop, real: EPOCH * 10**9 + _nanoseconds(loop, real),
    "monotonic": lambda loop, real: loop.now,
    "monotonic_ns": _nanoseconds,
    "perf_counter": lambda loop, real: loop.now,
    "perf_counter_ns": _nanoseconds,
    "clock_gettime": _gettime,
    "clock_gettime_ns": _gettime_ns,
    "gmtime": _of_now,
    "localtime": _of_now,
    "ctime": _of_now,
    "asctime": lambda loop, real, *when: real(*(when or [time.localtime()])),
    "strftime": _strftime,
}

_USUAL = {name: vars(datetime)[name] for name in ("now", "utcnow")} | {"today": vars(date)["today"]}


# These become class methods. They can be pickled, since a caller may hold one and send it later.
def now(kind: Any, tz: Any = None) -> Any:
    if type(running_loop()) is not Loop:
        return _USUAL["now"](kind, tz)
    return kind.fromtimestamp(time.time(), tz)


def utcnow(kind: Any) -> Any:
    if type(running_loop()) is not Loop:
        return _USUAL["utcnow"](kind)
    return kind.fromtimestamp(time.time(), UTC).replace(tzinfo=None)


def today(kind: Any) -> Any:
    if type(running_loop()) is not Loop:
        return _USUAL["today"](kind)
    return kind.fromtimestamp(time.time())


OF_DATES: dict[str, tuple[type, Callable[..., Any]]] = {
    "now": (datetime, now),
    "utcnow": (datetime, utcnow),
    "today": (date, today),
}


def bound_date_method(loop: Loop, real: Any, *arguments: Any, **keywords: Any) -> Any:
    return OF_DATES[real.__name__][1](real.__self__, *arguments, **keywords)
