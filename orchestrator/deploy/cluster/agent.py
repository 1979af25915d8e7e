"""The launcher's deputy on one Dask worker: it takes calls, and carries the control links.

It uses asyncio, like the worker around it. Vertex traffic does not pass through it.
"""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vicinal.errors import Error, InputError
from vicinal.orchestrator.deploy.cluster import protocol
from vicinal.orchestrator.deploy.cluster.agent_hosts import AgentHosts
from vicinal.orchestrator.deploy.cluster.protocol import BROKEN, Stream
from vicinal.transport.handshake import Address
from vicinal.transport.liveness import MACHINE_SILENCE_S, watch_quiet
from vicinal.transport.tls import Identity

_UNCLAIMED_S = 25  # the launcher may have died before it dialled
_HANDSHAKE_S = 10
_TICK_S = 0.2


class Agent:
    def __init__(self, listener: socket.socket, context: ssl.SSLContext) -> None:
        self._listener = listener
        self._context = context
        self._hosts = AgentHosts(listener.getsockname()[0])
        self._ended = asyncio.Event()
        self._lifeline: Stream | None = None
        self._streams: list[Stream] = []  # all but the control links
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self, worker_leaves: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _UNCLAIMED_S
        server = await asyncio.start_server(
            self._admit, sock=self._listener, ssl=self._context, ssl_handshake_timeout=_HANDSHAKE_S
        )
        try:
            while not self._ended.is_set() and not worker_leaves():
                if self._lifeline is None and time.monotonic() > deadline:
                    break
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ended.wait(), _TICK_S)
        finally:
            server.close()
            for task in self._tasks:
                task.cancel()
            await self._hosts.close()
            for stream in self._streams:  # which tells the launcher that nothing is left
                stream.abort()

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Only holders of the run's key get this far."""
        stream = Stream(reader, writer)
        # asyncio does this only for listeners that it made itself.
        stream.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._start(self._attend(stream))

    def _start(self, coroutine: Any) -> None:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _attend(self, stream: Stream) -> None:
        self._streams.append(stream)
        with suppress(*BROKEN):
            purpose, host = await stream.receive()
            if purpose == protocol.CONTROL:
                self._streams.remove(stream)
                return await self._hosts.carry(host, stream)
            watch_quiet(stream.sock)
            stream.send(None)
            if purpose == protocol.SENTINEL:
                return
            try:
                if purpose == protocol.LIFELINE:
                    self._lifeline = stream
                    await stream.wait_for_activity()
                while purpose == protocol.CALLS:
                    stream.send(await self._answer(*await stream.receive()))
            finally:
                self._ended.set()

    async def _answer(self, name: str, *arguments: Any) -> list[Any]:
        call = self._watch if name == "watch" else getattr(self._hosts, name)
        try:
            return [protocol.DONE, await call(*arguments)]
        except InputError as error:
            return [protocol.BAD_INPUT, str(error)]
        except (Error, OSError) as error:
            return [protocol.FAILED, str(error)]

    async def _watch(self, identity: list[str], peers: dict[str, tuple[Address, str]]) -> None:
        """Keep a sentinel to each of these agents, and tell the launcher if one fails."""

        async def post(name: str, address: Address, authority: str) -> None:
            context = Identity(*identity).context(authority, accepting=False)
            try:
                async with asyncio.timeout(MACHINE_SILENCE_S):
                    stream = Stream(*await asyncio.open_connection(*address, ssl=context))
                    self._streams.append(stream)
                    stream.send([protocol.SENTINEL, None])
                    await stream.receive()
            except BROKEN as error:
                raise InputError(
                    f"cannot reach the Dask worker {name} on port {address[1]} "
                    f"({str(error) or 'no answer'}); workers must reach one another on any port"
                ) from None
            watch_quiet(stream.sock)
            self._start(self._raise_alarm(name, stream))

        await asyncio.gather(*(post(name, *contact) for name, contact in peers.items()))

    async def _raise_alarm(self, name: str, sentinel: Stream) -> None:
        await sentinel.wait_for_activity()
        if self._lifeline:
            self._lifeline.send(name)
