"""Awaits a network's calls in asyncio, whose `to_thread` leaves a cancelled call running."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import outcome

from vicinal.errors import Error
from vicinal.orchestrator.network import Network

T = TypeVar("T")


class AsyncioWaiter:
    def __init__(self, loop: asyncio.AbstractEventLoop, network: Network) -> None:
        self._loop, self._network = loop, network
        self._running: asyncio.Future[Any] | None = None
        self._interruption: BaseException | None = None

    async def call(self, function: Callable[[], T]) -> T:
        running = self._start(function)
        try:
            await asyncio.wait([running])  # unlike a bare `await`, it does not cancel the future
        except asyncio.CancelledError as cancelled:
            # The call may end before it notices, and leave the network up.
            take_down = partial(self._network.__exit__, type(cancelled), cancelled, None)
            await self._leave(asyncio.CancelledError(), take_down)
            raise
        result: T = running.result().unwrap()
        return result

    async def leave(self, function: Callable[[], None]) -> None:
        ended = Error("the network's `async with` ended while this task was stepping it")
        await self._leave(ended, function)

    def checkpoint(self) -> None:
        if self._interruption:
            raise self._interruption
        if self._loop.is_closed():  # with the task still pending, so nothing will cancel it
            raise asyncio.CancelledError

    async def _leave(self, interruption: BaseException, function: Callable[[], None]) -> None:
        """End the call that is under way, if any, and then make this one."""
        cancelled = None
        while self._running and not self._running.done():
            self._interruption = self._interruption or interruption
            cancelled = await _outlast(self._running) or cancelled
        self._interruption = None
        leaving = self._start(function)
        cancelled = await _outlast(leaving) or cancelled
        leaving.result().unwrap()
        if cancelled:
            raise cancelled

    def _start(self, function: Callable[[], Any]) -> asyncio.Future[Any]:
        future = self._running = self._loop.create_future()

        def work() -> None:
            result = outcome.capture(function)
            with suppress(RuntimeError):  # the loop is closed
                self._loop.call_soon_threadsafe(future.set_result, result)

        # A daemon, since Python would wait for an executor's thread after a second Ctrl-C.
        threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
        return future


async def _outlast(future: asyncio.Future[Any]) -> asyncio.CancelledError | None:
    """Wait for it even if cancelled, and give the cancellation."""
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    return cancelled
