"""`launch`: a network for trio code. Waiting happens in a thread, so other tasks keep running."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import trio

from vicinal.errors import Error
from vicinal.orchestrator.network import Network, NetworkState
from vicinal.orchestrator.results.run import Run

T = TypeVar("T")
P = ParamSpec("P")


def launch(topology: Any, program: Any, **options: Any) -> "AsyncNetwork":
    """`async with launch(...) as net` takes the arguments of `run`, and parks in round 0."""
    return AsyncNetwork(Network(topology, program, **options))


def _between_steps(
    method: Callable[Concatenate[Network, P], T],
) -> Callable[Concatenate["AsyncNetwork", P], T]:
    @wraps(method)
    def call(self: "AsyncNetwork", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        self._require_idle()
        return method(self._network, *arguments, **keywords)

    return call


class AsyncNetwork(NetworkState):
    """A `Network` whose `step`, `finish` and `stop` are awaited; its other calls block.

    Cancelling one of them takes the network down, since half a round cannot be undone.
    """

    def __init__(self, network: Network) -> None:
        super().__init__(network.spec)
        self._network = network
        self._busy = False
        network.checkpoint = self._checkpoint

    async def __aenter__(self) -> Self:
        try:
            trio.lowlevel.current_task()
        except RuntimeError:
            raise Error("launch needs trio; elsewhere use `with vicinal.Network(...)`") from None
        await self._in_thread(self._network.__enter__)
        self._roster, self._collector = self._network._roster, self._network._collector
        return self

    async def __aexit__(self, *details: Any) -> None:
        with trio.CancelScope(shield=True):
            await self._in_thread(self._network.__exit__, *details)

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

    inject, heal = _between_steps(Network.inject), _between_steps(Network.heal)
    crash, restart = _between_steps(Network.crash), _between_steps(Network.restart)
    tell, tell_all = _between_steps(Network.tell), _between_steps(Network.tell_all)
    pid = _between_steps(Network.pid)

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
