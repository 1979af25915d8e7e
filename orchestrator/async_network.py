"""`launch`: a network for trio code. Waiting happens in a thread, so other tasks keep running."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeVar

import trio

from vicinal.errors import Error
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.results.run import Run

T = TypeVar("T")


def launch(topology: Any, program: Any, **options: Any) -> "AsyncNetwork":
    """`async with launch(...) as net` takes the arguments of `run`, and parks in round 0."""
    return AsyncNetwork(Network(topology, program, **options))


class AsyncNetwork:
    """A `Network` whose `step`, `finish` and `stop` are awaited; the rest is the same.

    Cancelling one of them takes the network down, since half a round cannot be undone.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._busy = False
        network.checkpoint = self._checkpoint

    async def __aenter__(self) -> Self:
        try:
            trio.lowlevel.current_task()
        except RuntimeError:
            raise Error("launch needs trio; elsewhere use `with vicinal.Network(...)`") from None
        await self._in_thread(self._network.__enter__)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with trio.CancelScope(shield=True):
            await self._in_thread(self._network.__exit__, kind, error, traceback)

    def __enter__(self) -> None:
        raise Error("write `async with vicinal.launch(...)`, or `with vicinal.Network(...)`")

    def __exit__(self, *details: object) -> None:
        """Never reached; `with` needs it in order to call `__enter__`."""

    async def step(self, rounds: int = 1) -> None:
        await self._in_thread(self._network.step, rounds)

    async def finish(self) -> Run:
        return await self._in_thread(self._network.finish)

    async def stop(self) -> Run:
        return await self._in_thread(self._network.stop)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._network, name)
        if callable(found):
            self._require_idle()
        return found

    async def _in_thread(self, call: Callable[..., T], *arguments: Any) -> T:
        self._require_idle()
        self._busy = True
        try:
            return await trio.to_thread.run_sync(call, *arguments)
        finally:
            self._busy = False

    def _require_idle(self) -> None:
        if self._busy:
            raise Error("another task is stepping this network; act on it between steps")

    def _checkpoint(self) -> None:
        if self._busy:
            trio.from_thread.check_cancelled()
