"""What passes between the launcher and an agent.

Every connection is TLS with a certificate at both ends. The dialler's first frame is
`[purpose, host]`, and the agent welcomes it with None. Frames hold the codec's values.
"""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from vicinal.transport.codec import decode, encode
from vicinal.transport.frames import HEADER, frame, frame_end
from vicinal.transport.handshake import Address

CALLS = "calls"  # `[name, *arguments]`, answered by `[outcome, value]`
STATUS = "status"  # the agent names machines it cannot reach; anything back ends the run
CONTROL = "control"  # a host's control link, passed on as it is
PEER_CHECK = "peer_check"  # between two agents; it is idle, and fails only if they are cut

DONE, BAD_INPUT, FAILED = range(3)
BROKEN = (OSError, EOFError)  # how the end of a connection shows
_CHUNK = 1 << 18


class Contact(NamedTuple):
    """How to reach an agent and know it. Nothing in it is secret."""

    address: Address
    authority: str


class Stream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.sock = writer.get_extra_info("socket")
        self._reader = reader
        self._writer = writer

    def send(self, value: Any) -> None:
        self._writer.write(frame(encode(value)))

    async def receive(self) -> Any:
        size = frame_end(await self._reader.readexactly(HEADER)) - HEADER
        return decode(await self._reader.readexactly(size))

    async def wait_for_activity(self) -> None:
        """Wait until anything arrives, or the connection ends."""
        with suppress(*BROKEN):
            await self._reader.read(1)

    async def relay_to(self, other: "Stream") -> None:
        """Pass bytes on until this connection ends. If the other ends first, they are dropped."""
        with suppress(*BROKEN):
            while data := await self._reader.read(_CHUNK):
                if not other._writer.is_closing():
                    other._writer.write(data)
                    await other._drain()

    async def _drain(self) -> None:
        with suppress(*BROKEN):
            await self._writer.drain()

    def close(self) -> None:
        """After what was written has gone out."""
        self._writer.close()

    def abort(self) -> None:
        self._writer.transport.abort()
