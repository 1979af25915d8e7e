"""Classes of every sendable style, and a value of each."""

from collections import namedtuple
from dataclasses import KW_ONLY, InitVar, dataclass, field
from enum import Enum, Flag, IntEnum, IntFlag, StrEnum, auto
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Frozen:
    item: Any


@dataclass(slots=True)
class Slotted:
    item: Any
    rest: Any = None


@dataclass
class Child(Slotted):
    _: KW_ONLY
    more: Any = 0


@dataclass(frozen=True, slots=True)
class Box(Generic[T]):
    item: T


@dataclass
class Loose(Generic[T]):
    item: T


@dataclass
class Doubling:
    number: int
    offset: InitVar[int] = 0
    double: int = field(init=False)
    kind: str = field(init=False, default="doubling")
    made: ClassVar[list] = []

    def __post_init__(self, offset):
        self.number += offset + 1
        self.double = 2 * self.number
        self.undeclared = [self.number]

    @cached_property
    def square(self):
        return self.number**2


@dataclass
class Outer:
    @dataclass
    class Inner:
        pass

    inner: Inner


class Pair(NamedTuple):
    left: Any
    right: Any = None


class Point(namedtuple("Point", "x y")):
    def __new__(cls, x, y):
        return super().__new__(cls, x + 1, y)


Aliased = namedtuple("Other", "item")


class Colour(Enum):
    RED = auto()
    MIXED = (1, "two")
    ODD = frozenset({1})


class Level(IntEnum):
    LOW = 1


class Role(StrEnum):
    LEADER = auto()


class Right(Flag):
    READ = auto()
    WRITE = auto()


class Bits(IntFlag):
    ONE = 1


MEMBERS = [*Colour, Level.LOW, Role.LEADER, Right.READ, ~Right(0), Right(0), Bits(9), Bits(8)]


def every_style():
    return [
        *MEMBERS,
        Child(Slotted([1]), more={Frozen((1, 2)): {Role.LEADER, Pair(Level.LOW)}}),
        Box(Point(1, 2)),
        Loose[int](3),
        Doubling(1, 1),
        Outer(Outer.Inner()),
        Aliased(b"x"),
    ]


async def trade(node):
    """Whether each style arrived with its type, and what arrived."""
    sent = every_style()
    inbox = await node.exchange(sent)
    node.emit(pair=Pair(node.id, Colour.RED))
    for got in inbox.values():
        assert got == sent and list(map(type, got)) == list(map(type, sent))
    return got
