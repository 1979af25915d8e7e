"""Where asyncio's own code would hide an error or depend on the process, what a vertex gets.

Each takes the loop and the real function, and then the real one's arguments.
"""

import asyncio
import traceback
from functools import partial
from typing import Any

from vicinal.nodes.asyncio_programs import collector
from vicinal.nodes.asyncio_programs.entropy import is_programs_own
from vicinal.nodes.asyncio_programs.loop import Loop


def as_completed(loop: Loop, real: Any, fs: Any, **options: Any) -> Any:
    """asyncio would start coroutines in the order of their addresses."""
    if asyncio.isfuture(fs) or asyncio.iscoroutine(fs):
        return real(fs, **options)  # which refuses it
    return real([asyncio.ensure_future(each) for each in dict.fromkeys(fs)], **options)


def watched(loop: Loop, real: Any, *arguments: Any, **keywords: Any) -> Any:
    """For `gather` and `shield`, which move a task's error into a future of their own."""
    future = real(*arguments, **keywords)
    if not isinstance(future, asyncio.Task):
        loop.tasks.watch(future)
    return future


def run_coroutine_threadsafe(own: Loop, real: Any, coro: Any, loop: Any) -> Any:
    """A concurrent future does not note whether anyone asked it, so one of asyncio's does."""
    future, twin = real(coro, loop), own.watched_future()
    result, exception = future.result, future.exception

    def copy_error(_: object) -> None:
        if not future.cancelled() and (error := exception()):
            twin.set_exception(error)

    def ask(method: Any, timeout: float | None = None) -> Any:
        if twin.done():
            twin.exception()
        return method(timeout)

    future.add_done_callback(copy_error)
    future.result, future.exception = partial(ask, result), partial(ask, exception)
    return future


def fatal_error(loop: Loop, real: Any, transport: Any, error: Any, *message: Any) -> None:
    """asyncio takes any OSError for a broken connection, even one from a protocol's own code."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    if isinstance(error, OSError) and any(map(is_programs_own, frames)):
        loop.call_exception_handler({"message": "A protocol raised", "exception": error})
    real(transport, error, *message)


def finalize_writer(real: Any, writer: asyncio.StreamWriter) -> None:
    """A vertex's writer that the collector finds stays open. It may be found outside the loop."""
    if not (collector.is_running() and type(vars(writer).get("_loop")) is Loop):
        real(writer)
