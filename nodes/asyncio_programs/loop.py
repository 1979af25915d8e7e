"""`Loop`: a vertex's event loop. It refuses what could not be repeated."""

import asyncio
import random
import sys
import threading
from functools import cached_property
from typing import Any, NoReturn

from vicinal.draws import digest
from vicinal.nodes.asyncio_programs.asyncio_internals import (
    SteppedLoop,
    is_unretrieved,
    is_unwatched_handler,
)
from vicinal.nodes.asyncio_programs.readiness import Selector
from vicinal.nodes.asyncio_programs.refusals import OutOfReach
from vicinal.nodes.asyncio_programs.sockets import Sockets
from vicinal.nodes.asyncio_programs.tasks import Task, TaskList
from vicinal.nodes.state.randomness import drawer

_SPREAD = 0x9E3779B1  # asyncio keeps all vertices' tasks in one set, so their hashes must differ


def _refusing(what: str, advice: str = "") -> Any:
    def refuse(self: "Loop", *arguments: Any, **keywords: Any) -> NoReturn:
        raise OutOfReach(what, advice)

    return refuse


class Loop(SteppedLoop):
    def __init__(self, sockets: Sockets, index: int, host_name: str) -> None:
        self.sockets, self.selector, self.host_name = sockets, Selector(sockets), host_name
        self.tasks = TaskList()
        self.failure: BaseException | None = None  # the first
        self._drawer = drawer.get()
        self._first_hash, self._tasks_made = index * _SPREAD, 0
        super().__init__(self.selector)

    @cached_property
    def entropy(self) -> random.Random:
        """What `os.urandom` draws from."""
        return random.Random(digest(*self._drawer.key, "urandom", size=16))

    @cached_property
    def tls_entropy(self) -> random.Random:
        return random.Random(digest(*self._drawer.key, "tls", size=16))

    @cached_property
    def seeds(self) -> random.Random:
        """For generators that are made without a seed."""
        return random.Random(digest(*self._drawer.key, "seeds", size=16))

    def create_task(self, coro: Any, **options: Any) -> Any:
        self._tasks_made += 1
        if (context := options.get("context")) is not None and drawer not in context:
            context.run(drawer.set, self._drawer)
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
        if error is None or not (future is None or isinstance(future, asyncio.Task)):
            super().default_exception_handler(context)
        elif self.failure is None:
            self.failure = error

    def report(self, task: asyncio.Task[Any]) -> None:
        message = "Task exception was never retrieved"
        context = {"message": message, "exception": task.exception(), "future": task}
        self.call_exception_handler(context)

    def _report_if_failed(self, task: asyncio.Task[Any]) -> None:
        if is_unretrieved(task):
            self.report(task)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """In line, as a callback of its own."""
        future = self.create_future()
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
