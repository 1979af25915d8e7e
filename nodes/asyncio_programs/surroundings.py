"""Gives code that runs on a vertex's loop that vertex's clock, randomness, sockets and names.

Each replacement asks for its thread's running loop. So the host between two steps, and every
other thread, get the real thing.
"""

import _socket
import _thread
import asyncio
import gc
import importlib
import os
import random
import select
import socket
import ssl
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date, datetime
from functools import cache, partial
from types import BuiltinFunctionType, FunctionType
from typing import Any, NoReturn

from vicinal.nodes.asyncio_programs import adjustments, clocks, collector, entropy, names, tls
from vicinal.nodes.asyncio_programs.asyncio_internals import FATAL_ERRORS, running_loop
from vicinal.nodes.asyncio_programs.cpython_internals import (
    CodeRedirection,
    Redirection,
    methods_bound_to,
    set_on_builtin_type,
)
from vicinal.nodes.asyncio_programs.loop import Loop
from vicinal.nodes.asyncio_programs.readiness import Poll
from vicinal.nodes.asyncio_programs.refusals import OutOfReach
from vicinal.nodes.state import randomness
from vicinal.nodes.state.patches import Patches

Replacement = Callable[..., Any]  # takes the loop and the real function, and then the arguments

emulated = Patches(lambda: _replace_all()).applied  # for as long as any vertex is inside


@cache
def emulate_for_good() -> ExitStack:
    """The cache keeps what would end it."""
    kept = ExitStack()
    kept.enter_context(emulated())
    return kept


def _switch(inside: Replacement, real: Callable[..., Any]) -> Callable[..., Any]:
    def switched(*arguments: Any, **keywords: Any) -> Any:
        loop = running_loop()
        if type(loop) is Loop:
            return inside(loop, real, *arguments, **keywords)
        return real(*arguments, **keywords)

    return switched


def _no_thread(*arguments: Any, **keywords: Any) -> NoReturn:
    raise OutOfReach("a thread", "use asyncio.to_thread or run_in_executor, which run in line")


def _import(loop: Loop, real: Any, spec: Any) -> Any:
    """Only one vertex of a process makes it, so it gets neither that one's draws nor its time."""
    own, now = loop.entropy, loop.now
    try:
        with own.of_import(spec.name) as loop.entropy:
            loop.now = 0.0
            return real(spec)
    finally:
        loop.entropy, loop.now = own, now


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


_REPLACEMENTS: list[tuple[Any, str, Replacement]] = [
    *((time, name, ours) for name, ours in clocks.OF_TIME.items()),
    (os, "urandom", entropy.urandom),
    (random.Random, "seed", entropy.seed),
    (randomness, "drawer_of_blank_context", lambda loop, real: loop.entropy.owner),
    (uuid, "getnode", entropy.hardware_address),
    *((uuid, name, entropy.timed_uuid) for name in ("uuid1", "uuid6", "uuid7")),
    (vars(importlib)["_bootstrap"], "_load_unlocked", _import),
    (ssl.SSLContext, "wrap_bio", tls.wrap_bio),
    (select, "poll", lambda loop, real: Poll(loop.sockets, real())),
    (_socket, "getaddrinfo", names.getaddrinfo),
    (_socket, "getnameinfo", names.getnameinfo),
    (_socket, "gethostbyname", names.gethostbyname),
    (_socket, "gethostbyname_ex", names.gethostbyname_ex),
    (_socket, "gethostbyaddr", names.gethostbyname_ex),
    (_socket, "gethostname", lambda loop, real: loop.host_name),
    (_thread, "start_new_thread", _no_thread),
    (_thread, "start_joinable_thread", _no_thread),
    (asyncio, "as_completed", adjustments.as_completed),
    (asyncio, "gather", adjustments.watched),
    (asyncio, "shield", adjustments.watched),
    (asyncio, "run_coroutine_threadsafe", adjustments.run_coroutine_threadsafe),
    *((owner, name, adjustments.fatal_error) for owner, name in FATAL_ERRORS),
]
# Looked up now, before a test can put a mock in the place of one. Some need a later Python.
_FUNCTIONS: list[tuple[Any, Any]] = [
    (getattr(o, name, None), partial(_switch, ours)) for o, name, ours in _REPLACEMENTS
]
_FUNCTIONS.append(
    (vars(asyncio.StreamWriter).get("__del__"), partial(partial, adjustments.finalize_writer))
)
_KINDS: dict[type, Any] = {BuiltinFunctionType: Redirection, FunctionType: CodeRedirection}
_redirections: dict[int, Redirection | CodeRedirection] = {}  # by the function's id


def _redirect(function: Any, make: Callable[[Any], Any], undo: ExitStack) -> None:
    if id(function) not in _redirections:
        _redirections[id(function)] = _KINDS[type(function)](function, make)
    _redirections[id(function)].apply()
    undo.callback(_redirections[id(function)].undo)


def _replace_all() -> ExitStack:
    with ExitStack() as undo:
        for function, make in _FUNCTIONS:
            if type(function) in _KINDS:
                _redirect(function, make, undo)
        copies = {id(redirection.real) for redirection in _redirections.values()}
        for bound in methods_bound_to(date, datetime):
            if bound.__name__ in clocks.OF_DATES and id(bound) not in copies:
                _redirect(bound, partial(_switch, clocks.bound_date_method), undo)
        for name, (kind, ours) in clocks.OF_DATES.items():
            undo.callback(set_on_builtin_type, kind, name, vars(kind)[name])
            set_on_builtin_type(kind, name, classmethod(ours))
        gc.callbacks.append(collector.note_phase)
        undo.callback(collector.threads.clear)
        undo.callback(gc.callbacks.remove, collector.note_phase)
        undo.enter_context(tls.seeded_openssl())
        socket.socket.__new__ = staticmethod(_new_socket)  # type: ignore[assignment,method-assign]
        undo.callback(delattr, socket.socket, "__new__")
        return undo.pop_all()
