"""What runs inside a Dask worker: the agent's thread, which ends with the run or the worker."""

import asyncio
import socket
import threading
from collections.abc import Callable
from typing import Any

import trustme
from distributed import Status, secede

from vicinal.orchestrator.deploy.cluster.agent import Agent
from vicinal.orchestrator.deploy.cluster.protocol import Contact
from vicinal.transport.handshake import Identity

_LEAVING = (Status.closing, Status.closed, Status.failed)


def start_agent(trusted: str, dask_worker: Any) -> Contact:
    """The agent makes its own key, so that only public certificates pass through Dask."""
    identity = new_identity()
    context = identity.context(trusted, accepting=True)
    # A worker inside the client's process listens on no address at all.
    interface = "127.0.0.1" if dask_worker.address.startswith("inproc:") else dask_worker.ip
    family = socket.AF_INET6 if ":" in interface else socket.AF_INET
    listener = socket.create_server((interface, 0), family=family)
    address = listener.getsockname()[:2]

    async def serve() -> None:
        await Agent(listener, context).serve(lambda: dask_worker.status in _LEAVING)

    name = _thread_name(address[1])
    threading.Thread(target=asyncio.run, args=[serve()], name=name, daemon=True).start()
    return Contact(address, identity.authority)


def attendant(port: int) -> Callable[[], None]:
    """A Dask task that lasts as long as the agent, and takes none of the worker's threads.

    The scheduler unpickles it, and may lack Vicinal. So it is a closure that uses none of that.
    """
    name = _thread_name(port)

    def attend_agent() -> None:
        secede()
        for thread in threading.enumerate():
            if thread.name == name:
                thread.join()

    return attend_agent


def _thread_name(port: int) -> str:
    return f"vicinal-agent-{port}"


def new_identity() -> Identity:
    authority = trustme.CA(path_length=0, organization_name="Vicinal")
    issued = authority.issue_cert("vicinal.invalid")
    blobs = authority.cert_pem, issued.cert_chain_pems[0], issued.private_key_pem
    return Identity(*(blob.bytes().decode() for blob in blobs))
