"""Frames and relays on asyncio's streams, for the agent."""

import asyncio
from contextlib import suppress
from typing import Any

from vicinal.orchestrator.deploy.cluster.protocol import BROKEN
from vicinal.transport.codec import decode, encode
from vicinal.transport.frames import HEADER, frame, frame_end

_CHUNK = 1 << 18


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

    async def stirs(self) -> None:
        """Wait until anything arrives, or the connection ends."""
        with suppress(*BROKEN):
            await self._reader.read(1)

    async def pour_into(self, other: "Stream") -> None:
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
