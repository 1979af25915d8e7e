"""Awaits a network's calls in trio."""

from collections.abc import Callable
from typing import TypeVar

import trio

from vicinal.errors import Error

T = TypeVar("T")


class TrioWaiter:
    def __init__(self) -> None:
        self._turn = trio.Lock()
        self._leaving = False

    async def call(self, function: Callable[[], T]) -> T:
        async with self._turn:
            return await trio.to_thread.run_sync(function)

    async def leave(self, function: Callable[[], None]) -> None:
        with trio.CancelScope(shield=True):
            self._leaving = True
            async with self._turn:
                self._leaving = False
                await trio.to_thread.run_sync(function)

    def checkpoint(self) -> None:
        if self._leaving:
            raise Error("the network's `async with` ended while this task was stepping it")
        trio.from_thread.check_cancelled()
