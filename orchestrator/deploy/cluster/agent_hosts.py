"""The hosts of one run on one Dask worker, under the same supervisor as on a single machine."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from vicinal.errors import Error
from vicinal.limits import allow_open_files, require_memory
from vicinal.orchestrator.deploy.cluster.protocol import Stream
from vicinal.orchestrator.deploy.local import LocalDeployment, local_setup
from vicinal.transport.channel import MOST_DESCRIPTORS
from vicinal.transport.tls import Identity


class AgentHosts:
    def __init__(self, interface: str) -> None:
        self._interface = interface
        self._thread = ThreadPoolExecutor(1, "vicinal-tenants")  # `LocalDeployment` blocks
        self._processes: LocalDeployment | None = None
        self._unspawned: dict[
            int, socket.socket
        ] = {}  # the control ends of hosts yet to be spawned
        self._hung_up: set[int] = set()  # hosts whose control link ended at their own end
        self._closing = False

    async def load(
        self, job: bytes, preload: list[str], identity: list[str], needs: dict[str, int]
    ) -> None:
        require_memory("its share of the run", needs["memory"])
        allow_open_files(needs["agent_files"])
        setup = local_setup(
            job,
            needs["hosts"],
            needs["host_files"],
            interface=self._interface,
            make_tls=Identity(*identity).among_holders,
        )
        self._processes = LocalDeployment(preload, self._give_up_if_closing)
        await self._call(LocalDeployment.load, setup)

    async def carry(self, host: int, launcher: Stream) -> None:
        """Pass a host's control link on, until one of its ends closes."""
        ours, self._unspawned[host] = socket.socketpair()
        self._hung_up.discard(host)
        local = Stream(*await asyncio.open_connection(sock=ours))

        async def pass_reports() -> None:
            await local.relay_to(launcher)
            self._hung_up.add(host)
            launcher.close()

        launcher.send(None)
        reporting = asyncio.create_task(pass_reports())
        try:
            await launcher.relay_to(local)
        finally:
            reporting.cancel()
            local.abort()
            launcher.abort()

    async def spawn(self, hosts: list[int]) -> list[int]:
        for start in range(0, len(hosts), MOST_DESCRIPTORS):
            batch = hosts[start : start + MOST_DESCRIPTORS]
            await self._call(
                LocalDeployment.adopt, batch, [self._unspawned.pop(host) for host in batch]
            )
        return await self._call(lambda processes: list(map(processes.pid, hosts)))

    async def signal(self, hosts: list[int], number: int) -> None:
        await self._call(LocalDeployment.signal, hosts, number)

    async def reap(self, hosts: list[int]) -> list[list[Any]]:
        living = set(hosts) - self._hung_up
        exits = await self._call(LocalDeployment.reap, hosts)
        return [
            ["lost its connection to the launcher", -1] if host in living else list(exit)
            for host, exit in zip(hosts, exits, strict=True)
        ]

    async def probe(self, hosts: list[int]) -> list[list[Any]]:
        return list(map(list, await self._call(LocalDeployment.probe, hosts)))

    async def close(self) -> None:
        self._closing = True
        for control in self._unspawned.values():
            control.close()
        if self._processes:
            await self._call(LocalDeployment.close)
        self._thread.shutdown(wait=False)

    async def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._thread.submit(method, self._processes, *arguments))

    def _give_up_if_closing(self) -> None:
        if self._closing:
            raise Error("the run has ended")
