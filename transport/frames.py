"""A frame is a 4-byte big-endian length and that many bytes. No I/O happens here."""

import struct

HEADER = 4

_header = struct.Struct(">I").pack
_from_bytes = int.from_bytes
header_of = struct.Struct(">I").unpack_from  # (length,), or `struct.error` if it is cut short


def frame(payload: bytes) -> bytes:
    return _header(len(payload)) + payload


EMPTY = frame(b"")


def frame_end(data: bytes | bytearray) -> int:
    """Where the first frame ends: beyond `len(data)` for as long as it is incomplete."""
    return HEADER + _from_bytes(data[:HEADER])


class FrameBuffer:
    """Collects a stream's bytes and gives out whole payloads."""

    __slots__ = ("data",)

    def __init__(self, data: bytes = b"") -> None:
        self.data = bytearray(data)

    def feed(self, data: bytes) -> None:
        self.data += data

    def pop(self) -> bytes | None:
        end = frame_end(self.data)
        if end > len(self.data):
            return None
        payload = bytes(memoryview(self.data)[HEADER:end])
        del self.data[:end]
        return payload
