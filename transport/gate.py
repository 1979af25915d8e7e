"""A barrier on one machine, for rounds in which the launcher and a host have nothing to say.

The launcher marks every host in shared memory, and releases them all with one byte that nobody
reads: two sockets take turns to be readable. Each host clears its mark in place of an empty report,
and the last rings a bell. None of it has a name, so nothing outlives the processes.
"""

import mmap
import os
import select
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

DESCRIPTORS = 5

_MARK = b"\x01"
# epoll wakes hosts in the same order each round. `poll` reverses it, and then TCP sends bare ACKs.
_new_poller = getattr(select, "epoll", select.poll)


class Gate:
    """What the launcher and its hosts share."""

    def __init__(self, descriptors: Sequence[int]) -> None:
        """It owns them: the memory, two doors that are each other's peer, and the bell's ends."""
        self.descriptors = list(descriptors)
        self.file, *self.doors, self.bell, self._rope = descriptors
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
            os.set_blocking(descriptor, False)
        self._memory = mmap.mmap(self.file, 0)  # a mark for each host, and then the next door
        self._hosts = len(self._memory) - 1
        self._fence = threading.Lock()
        self._members = bytearray(self._hosts)

    @classmethod
    def create(cls, hosts: int) -> Self:
        file = _nameless_file()
        os.ftruncate(file, hosts + 1)
        return cls([file, *(end.detach() for _ in range(2) for end in socket.socketpair())])

    @property
    def next_door(self) -> int:
        return self._memory[-1]

    def set_member(self, host: int, living: bool) -> None:
        self._members[host], self._memory[host] = living, 0

    def open(self) -> None:
        """Release every member. All have answered, so nobody still waits at the other door."""
        door = self.next_door
        _drain(self.doors[1 - door])
        self._memory[:] = self._members + bytes([1 - door])
        os.write(self.doors[1 - door], b"!")

    def is_marked(self, host: int) -> bool:
        return bool(self._memory[host])

    def unmark(self, host: int) -> None:
        with self._fence:
            self._memory[host] = 0

    def is_clear(self) -> bool:
        with self._fence:  # or two that unmark at once could each miss the other
            return self._memory.find(_MARK, 0, self._hosts) < 0

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._rope, b"!")

    def hush(self) -> None:
        _drain(self.bell)

    def close(self) -> None:
        self._memory.close()
        while self.descriptors:
            os.close(self.descriptors.pop())


class Passage:
    """One host's way through the gate."""

    def __init__(self, gate: Gate, host: int, control: int) -> None:
        self._gate, self._host = gate, host
        turns = []
        for door in gate.doors:
            poller = _new_poller()
            for descriptor in (door, control):
                poller.register(descriptor, select.POLLIN)
            turns.append((poller.poll, [(door, select.POLLIN)]))
        self._next, self._other = turns[gate.next_door], turns[1 - gate.next_door]

    def arrive(self) -> None:
        gate = self._gate
        gate.unmark(self._host)
        if gate.is_clear():
            gate.ring()

    def wait(self) -> bool:
        """True if the gate has opened; False if only the control link has something.

        News of a death that came after the release must not cut off the frames sent before it.
        """
        poll, only_the_door = self._next
        if poll() != only_the_door and only_the_door[0] not in poll(0):
            return False
        self._next, self._other = self._other, self._next
        return True


def _drain(descriptor: int) -> None:
    with suppress(BlockingIOError):
        os.read(descriptor, 64)


def _nameless_file() -> int:
    with suppress(AttributeError, OSError):  # only Linux has it
        return os.memfd_create("vicinal-gate")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
