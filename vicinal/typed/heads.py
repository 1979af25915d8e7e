"""A head: the few bytes that name a class in a payload, the same in any process."""

import sys
import zlib
from pathlib import PurePath
from typing import NamedTuple, Self

FILE_MODULE_PREFIX = "_vicinal_file_"  # of the modules that `file.py:fn` and replays load

# The sorts of class. Values of an `IDENTITY` dataclass are equal only to themselves.
DATACLASS, IDENTITY, NAMED_TUPLE, ENUM = "dite"

known_as: dict[str, str] = {}  # a module's name here → its name in heads


class Head(NamedTuple):
    sort: str
    origin: str  # four characters, which tell classes of one name apart
    name: str
    fields: tuple[str, ...]

    def packed(self) -> bytes:
        return ",".join([self.sort + self.origin + self.name, *self.fields]).encode()

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        first, *fields = data.decode().split(",")
        if len(first) < 6 or first[0] not in (DATACLASS, IDENTITY, NAMED_TUPLE, ENUM):
            raise ValueError(f"{data[:40]!r} names no class")
        return cls(first[0], first[1:5], first[5:], tuple(fields))


def origin_of(kind: type) -> str:
    checksum = zlib.crc32(f"{module_name(kind.__module__)}:{kind.__qualname__}".encode())
    return "".join(chr(48 + (checksum >> shift & 63)) for shift in (0, 6, 12, 18))


def module_name(name: str) -> str:
    """One name for a file, whether it is imported, run as a script or given as `file.py:fn`."""
    if name in known_as:
        return known_as[name]
    if name == "__main__":
        script = vars(sys.modules[name])
        if spec := script.get("__spec__"):
            return str(spec.name)
        return PurePath(script.get("__file__") or name).stem.replace(".", "_")
    return str(name).removeprefix(FILE_MODULE_PREFIX)
