"""Gives code that runs on a vertex's loop that vertex's clock, randomness, sockets and names.

Each replacement asks for its thread's running loop. So the host between two steps, and every
other thread, get the real thing.
"""

import _socket
import _thread
import asyncio
import os
import random
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime
from functools import cache, partial
from types import BuiltinFunctionType
from typing import Any, NoReturn

from vicinal.nodes.asyncio_programs import cpython_internals, names, tls
from vicinal.nodes.asyncio_programs.asyncio_internals import running_loop
from vicinal.nodes.asyncio_programs.cpython_internals import Redirection, set_on_builtin_type
from vicinal.nodes.asyncio_programs.loop import Loop
from vicinal.nodes.asyncio_programs.readiness import Poll
from vicinal.nodes.asyncio_programs.refusals import OutOfReach

EPOCH = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())  # `time.time()` in round 0

_lock = threading.Lock()
_users = 0
_undo = ExitStack()


@contextmanager
def emulated() -> Iterator[None]:
    """For as long as any vertex is inside."""
    global _users, _undo
    with _lock:
        if not _users:
            _undo = _replace_all()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


@cache
def emulate_for_good() -> ExitStack:
    """The cache keeps what would end it."""
    kept = ExitStack()
    kept.enter_context(emulated())
    return kept


def _switch(inside: Callable[..., Any], real: Callable[..., Any]) -> Callable[..., Any]:
    """`inside` takes the loop and the real function, and then the arguments."""

    def switched(*arguments: Any, **keywords: Any) -> Any:
        loop = running_loop()
        if type(loop) is Loop:
            return inside(loop, real, *arguments, **keywords)
        return real(*arguments, **keywords)

    switched.__name__ = real.__name__
    return switched


def _nanoseconds(loop: Loop, real: Any) -> int:
    return round(loop.now * 1e9)


def _of_now(loop: Loop, real: Any, seconds: float | None = None) -> Any:
    return real(EPOCH + loop.now if seconds is None else seconds)


def _strftime(loop: Loop, real: Any, format: str, *when: Any) -> Any:
    return real(format, *(when or [time.localtime()]))


def _urandom(loop: Loop, real: Any, size: int) -> bytes:
    return loop.entropy.randbytes(size)


def _now(kind: Any, tz: Any = None) -> Any:
    return kind.fromtimestamp(time.time(), tz)


def _no_thread(*arguments: Any, **keywords: Any) -> NoReturn:
    raise OutOfReach("a thread", "use asyncio.to_thread or run_in_executor, which run in line")


_BUILT_IN_FUNCTIONS: list[tuple[Any, str, Callable[..., Any]]] = [
    (time, "time", lambda loop, real: EPOCH + loop.now),
    (time, "time_ns", lambda loop, real: EPOCH * 10**9 + _nanoseconds(loop, real)),
    (time, "monotonic", lambda loop, real: loop.now),
    (time, "monotonic_ns", _nanoseconds),
    (time, "perf_counter", lambda loop, real: loop.now),
    (time, "perf_counter_ns", _nanoseconds),
    (time, "gmtime", _of_now),
    (time, "localtime", _of_now),
    (time, "ctime", _of_now),
    (time, "strftime", _strftime),
    (os, "urandom", _urandom),
    (select, "poll", lambda loop, real: Poll(loop.sockets, real())),
    (_socket, "getaddrinfo", names.getaddrinfo),
    (_socket, "getnameinfo", names.getnameinfo),
    (_socket, "gethostbyname", names.gethostbyname),
    (_socket, "gethostbyname_ex", names.gethostbyname_ex),
    (_socket, "gethostbyaddr", names.gethostbyname_ex),
    (_socket, "gethostname", lambda loop, real: loop.host_name),
    (_thread, "start_new_thread", _no_thread),
    (_thread, "start_joinable_thread", _no_thread),  # from Python 3.13
]
_DATES: dict[str, Callable[..., Any]] = {
    "now": _now,
    "utcnow": lambda kind: kind.fromtimestamp(time.time(), UTC).replace(tzinfo=None),
    "today": lambda kind: kind.fromtimestamp(time.time()),
}


def _date_method(name: str, usual: Any) -> Any:
    def method(kind: type, *arguments: Any, **keywords: Any) -> Any:
        inside = type(running_loop()) is Loop
        return (_DATES[name] if inside else usual)(kind, *arguments, **keywords)

    method.__name__ = name
    return classmethod(method)


def _bound_date_method(loop: Loop, real: Any, *arguments: Any, **keywords: Any) -> Any:
    return _DATES[real.__name__](real.__self__, *arguments, **keywords)


def _new_socket(
    kind: Any, family: int = -1, type: int = -1, proto: int = -1, fileno: Any = None, **more: Any
) -> Any:
    loop = running_loop()
    if isinstance(loop, Loop) and kind is socket.socket and fileno is None:
        family = socket.AF_INET if family == -1 else family
        if family in (socket.AF_INET, socket.AF_INET6):
            type = socket.SOCK_STREAM if type == -1 else type
            return loop.sockets.new(family, type, max(proto, 0))
    return _socket.socket.__new__(kind)


def _seed(loop: Loop, real: Any, generator: Any, a: Any = None, version: int = 2) -> None:
    real(generator, loop.seeds.getrandbits(128) if a is None else a, version)


def _as_completed(loop: Loop, real: Any, fs: Any, **options: Any) -> Any:
    """asyncio would start coroutines in the order of their addresses."""
    return real([asyncio.ensure_future(each) for each in dict.fromkeys(fs)], **options)


_PYTHON_FUNCTIONS: list[tuple[Any, str, Callable[..., Any]]] = [
    (random.Random, "seed", _seed),
    (asyncio, "as_completed", _as_completed),
    (ssl.SSLContext, "wrap_bio", tls.wrap_bio),
]
_redirections: dict[int, Redirection] = {}  # by the function's id


def _redirect(builtin: Any, inside: Callable[..., Any], undo: ExitStack) -> None:
    if id(builtin) not in _redirections:
        _redirections[id(builtin)] = Redirection(builtin, partial(_switch, inside))
    _redirections[id(builtin)].apply()
    undo.callback(_redirections[id(builtin)].undo)


@cache
def _builtins() -> list[tuple[Any, Callable[..., Any]]]:
    found = [(getattr(module, name, None), inside) for module, name, inside in _BUILT_IN_FUNCTIONS]
    return [pair for pair in found if type(pair[0]) is BuiltinFunctionType]


_builtins()  # before a test can put a mock in the place of one


def _replace_all() -> ExitStack:
    with ExitStack() as undo:
        for builtin, inside in _builtins():
            _redirect(builtin, inside, undo)
        copies = {id(redirection.real) for redirection in _redirections.values()}
        for bound in cpython_internals.methods_bound_to(date, datetime):
            if bound.__name__ in _DATES and id(bound) not in copies:
                _redirect(bound, _bound_date_method, undo)
        for kind, name in [(datetime, "now"), (datetime, "utcnow"), (date, "today")]:
            undo.callback(set_on_builtin_type, kind, name, vars(kind)[name])
            set_on_builtin_type(kind, name, _date_method(name, vars(kind)[name]))
        for owner, name, ours in _PYTHON_FUNCTIONS:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, _switch(ours, getattr(owner, name)))
        undo.enter_context(tls.seeded_openssl())
        socket.socket.__new__ = staticmethod(_new_socket)  # type: ignore[assignment,method-assign]
        undo.callback(delattr, socket.socket, "__new__")
        return undo.pop_all()
