"""A file that only grows, of checked records. Each has a head, and a body that can be skipped."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from vicinal.errors import InputError

VERSION = 2

_MAGIC = b"vicinal-trace "
_SIGNATURES = [b"%s%d\n" % (_MAGIC, version) for version in range(1, VERSION + 1)]
_SIZES = struct.Struct(">QIQI")  # length and CRC-32 of the head, then of the body

Source = Path | IO[bytes]


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        # The last record's mark, and the bytes so far; one value, as Ctrl-C may come.
        self._whole = 0, file.write(_SIGNATURES[-1])

    def append(self, head: bytes, body: bytes = b"", mark: int = 0) -> None:
        sizes = _SIZES.pack(len(head), zlib.crc32(head), len(body), zlib.crc32(body))
        written = self.file.write(sizes + head) + self.file.write(body)
        self._whole = mark, self._whole[1] + written

    def mend(self) -> int:
        """Cut off a record whose writing was interrupted, and give the last whole one's mark."""
        mark, size = self._whole
        self.file.seek(size)
        self.file.truncate()
        return mark


class Part(NamedTuple):
    file: IO[bytes]
    start: int
    length: int
    checksum: int

    def read(self) -> bytes:
        self.file.seek(self.start)
        data = self.file.read(self.length)
        if zlib.crc32(data) != self.checksum:
            raise ValueError(f"wrong checksum at byte {self.start:,}")
        return data


def records(source: Source) -> Iterator[tuple[Part, Part]]:
    """The head and body of each whole record. They can be read until the iteration ends."""
    with ExitStack() as stack:
        file = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
        size = file.seek(0, os.SEEK_END)
        offset = _skip_signature(file, source)
        while (start := offset + _SIZES.size) <= size:
            file.seek(offset)
            head, head_sum, body, body_sum = _SIZES.unpack(file.read(_SIZES.size))
            if (offset := start + head + body) <= size:
                yield Part(file, start, head, head_sum), Part(file, start + head, body, body_sum)


def _skip_signature(file: IO[bytes], source: Source) -> int:
    file.seek(0)
    line = file.readline(len(_MAGIC) + 10)
    if not line.startswith(_MAGIC):
        raise InputError(f"{source} is not a trace written by Vicinal")
    if line not in _SIGNATURES:
        version = line.removeprefix(_MAGIC).strip().decode("ascii", "replace")
        raise InputError(
            f"{source} has format version {version}, and this Vicinal reads versions 1 to "
            f"{VERSION}; upgrade Vicinal"
        )
    return len(line)
