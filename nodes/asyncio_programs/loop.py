"""`Loop`: a vertex's event loop. It refuses what could not be repeated."""

import asyncio
import sys
import threading
import traceback
from contextvars import Context
from typing import Any, NoReturn

from vicinal.nodes.asyncio_programs import collector
from vicinal.nodes.asyncio_programs.asyncio_internals import (
    SteppedLoop,
    is_unretrieved,
    is_unwatched_handler,
)
from vicinal.nodes.asyncio_programs.entropy import Entropy, is_programs_own
from vicinal.nodes.asyncio_programs.readiness import Selector
from vicinal.nodes.asyncio_programs.refusals import OutOfReach, no_ipv6
from vicinal.nodes.asyncio_programs.sockets import Sockets
from vicinal.nodes.asyncio_programs.tasks import Future, Task, TaskList
from vicinal.nodes.host.tracebacks import NotRepeatable, format_stack
from vicinal.nodes.state.randomness import drawer

_SPREAD = 0x9E3779B1  # asyncio keeps all vertices' tasks in one set, so their hashes must differ
_SLEEP = asyncio.sleep.__code__
_FINALIZER_FRAMES = 8


def _refusing(what: str, advice: str = "") -> Any:
    def refuse(self: "Loop", *arguments: Any, **keywords: Any) -> NoReturn:
        raise OutOfReach(what, advice)

    return refuse


class Loop(SteppedLoop):
    def __init__(self, sockets: Sockets, index: int, host_name: str) -> None:
        self.sockets, self.selector, self.host_name = sockets, Selector(sockets), host_name
        self.tasks = TaskList()
        self.failure: BaseException | None = None  # the first
        self.entropy = Entropy(drawer.get())
        self.generators = collector.Generators(self._close_generator)
        self._first_hash, self._tasks_made, self._futures_made = index * _SPREAD, 0, 0
        super().__init__(self.selector, sockets.transports)

    def call_soon(self, callback: Any, *args: Any, context: Context | None = None) -> Any:  # type: ignore[override]
        if collector.threads:
            self.refuse_collector()
        # All that a loop learns of a task that was not made by `create_task` is its steps.
        owner = getattr(callback, "__self__", None)
        if type(owner) is not Task and isinstance(owner, asyncio.Task) and not owner.done():
            self.tasks.add(owner)
        handle = asyncio.Handle(callback, args, self, context)
        self.ready.append(handle)
        return handle

    def refuse_collector(self) -> None:
        if collector.is_running() and not self.failure:
            self.failure = NotRepeatable(
                "the garbage collector ran a finalizer that uses the loop or the network, and "
                "when it does so differs from run to run; close that object before dropping it",
                format_stack(traceback.extract_stack(limit=_FINALIZER_FRAMES)),
            )

    def create_future(self) -> Any:
        """Libraries leave errors in futures on purpose, so only the program's are watched."""
        caller = sys._getframe(1)
        if caller.f_code is _SLEEP:  # it stays in there, and asyncio's own class is faster
            return asyncio.Future(loop=self)
        return self.watched_future() if is_programs_own(caller) else self._numbered_future()

    def watched_future(self) -> Future:
        self.tasks.watch(future := self._numbered_future())
        return future

    def _numbered_future(self) -> Future:
        self._futures_made += 1
        return Future(self._first_hash - self._futures_made, loop=self)

    def _close_generator(self, closing: Any) -> None:
        if not self.is_closed():
            self.call_soon(self.create_task, closing)

    def create_task(self, coro: Any, **options: Any) -> Any:
        self._tasks_made += 1
        if self.get_task_factory():
            task = super().create_task(coro, **options)
        else:
            options["name"] = options.get("name") or f"Task-{self._tasks_made}"
            task = Task(self._first_hash + self._tasks_made, coro, loop=self, **options)
        self.tasks.add(task)
        if is_unwatched_handler(sys._getframe(1)):
            task.add_done_callback(self._report_if_failed)
        return task

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        """An error in a task or callback fails the vertex. Mere warnings are logged, as usual."""
        error, future = context.get("exception"), context.get("future")
        if error is None or not (future is None or self.tasks.is_watched(future)):
            super().default_exception_handler(context)
        elif self.failure is None:
            self.failure = error

    def report(self, task: asyncio.Future[Any]) -> None:
        message = "Task exception was never retrieved"
        context = {"message": message, "exception": task.exception(), "future": task}
        self.call_exception_handler(context)

    def _report_if_failed(self, task: asyncio.Task[Any]) -> None:
        if is_unretrieved(task):
            self.report(task)

    async def create_server(self, *arguments: Any, **options: Any) -> Any:
        """asyncio passes over an IPv6 address, even if that leaves the server with none."""
        server = await super().create_server(*arguments, **options)
        if not server.sockets:
            raise no_ipv6()
        return server

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """In line, as a callback of its own."""
        future = self.watched_future()
        self.call_soon(_call_into, future, func, args)
        return future

    def call_soon_threadsafe(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        if threading.get_ident() != self.thread:
            self.failure = error = OutOfReach("a call into the loop from another thread")
            raise error
        return self.call_soon(callback, *args, context=context)

    def add_signal_handler(self, sig: Any, callback: Any, *args: Any) -> None:  # type: ignore[override]
        """No signal comes: a crash is a SIGKILL."""

    def remove_signal_handler(self, sig: Any) -> bool:
        return False

    def stop(self) -> None:
        raise RuntimeError("a vertex's loop cannot be stopped: return from its main function")

    subprocess_exec = subprocess_shell = _refusing("a subprocess", "make it a vertex")
    connect_read_pipe = connect_write_pipe = _refusing("a pipe")
    create_unix_connection = create_unix_server = _refusing("a Unix socket", "use 127.0.0.1")


def _call_into(future: asyncio.Future[Any], function: Any, arguments: tuple[Any, ...]) -> None:
    if future.cancelled():
        return
    try:
        result = function(*arguments)
    except StopIteration as error:  # a future cannot hold one
        future.set_exception(RuntimeError(f"{function!r} raised {error!r}"))
    except Exception as error:
        future.set_exception(error)
    else:
        future.set_result(result)
