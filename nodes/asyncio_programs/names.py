"""`socket`'s lookups inside a vertex. They know the graph's labels, and ask no resolver.

Each takes the loop and the real function, and then the real one's arguments.
"""

import socket
from typing import Any

from vicinal.nodes.asyncio_programs.addresses import ANY, LOCALHOST
from vicinal.nodes.asyncio_programs.loop import Loop


def gethostbyname(loop: Loop, real: Any, host: str | bytes) -> str:
    return loop.sockets.interface.directory.resolve(host)


def gethostbyname_ex(loop: Loop, real: Any, host: str) -> tuple[str, list[str], list[str]]:
    return host, [], [gethostbyname(loop, real, host)]


def getnameinfo(loop: Loop, real: Any, address: tuple[str, int], flags: int) -> tuple[str, str]:
    return gethostbyname(loop, real, address[0]), str(address[1])


def getaddrinfo(
    loop: Loop,
    real: Any,
    host: str | bytes | None,
    port: Any,
    family: int = 0,
    type: int = 0,
    proto: int = 0,
    flags: int = 0,
) -> Any:
    if family not in (socket.AF_UNSPEC, socket.AF_INET):
        raise socket.gaierror(socket.EAI_FAMILY, "vertices have only IPv4 addresses")
    if host is None:
        host = ANY if flags & socket.AI_PASSIVE else LOCALHOST
    address = gethostbyname(loop, real, host)
    return real(address, port, socket.AF_INET, type, proto, socket.AI_NUMERICHOST)
