"""The barrier in shared memory, with the launcher and its hosts all in one thread."""

import os
import select
import socket
from contextlib import ExitStack

import pytest

from vicinal.transport.gate import Gate, Passage


def readable(descriptor):
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(0))


@pytest.fixture(params=["here", "as on macOS"])
def three(request, monkeypatch):
    """A gate with three members; what makes a host's passage; and the launcher's sockets."""
    if request.param == "as on macOS":
        monkeypatch.delattr(os, "memfd_create", raising=False)
        monkeypatch.setattr("vicinal.transport.gate._new_poller", select.poll)
    with ExitStack() as cleanup:
        gate = Gate.create(3)
        cleanup.callback(gate.close)
        pairs = [list(map(cleanup.enter_context, socket.socketpair())) for _ in range(3)]
        for host in range(3):
            gate.set_member(host, True)
        yield gate, lambda h: Passage(gate, h, pairs[h][1].fileno()), [pair[0] for pair in pairs]


def test_only_the_last_to_arrive_rings_and_the_next_door_is_shut(three):
    gate, passage, _ = three
    hosts = list(map(passage, range(3)))
    for _ in range(4):
        gate.open()
        for host in hosts:
            assert not (gate.is_clear() or readable(gate.bell))
            assert host.wait()
            host.arrive()
        assert gate.is_clear() and readable(gate.bell)
        assert not readable(gate.doors[gate.next_door])
        gate.hush()


def test_news_that_follows_a_release_does_not_overtake_it(three):
    gate, passage, controls = three
    host = passage(1)
    gate.open()
    controls[1].send(b"news")
    assert host.wait()
    assert not host.wait()


def test_a_dead_host_is_not_awaited_and_its_successor_finds_the_right_door(three):
    gate, passage, controls = three
    gate.open()
    gate.unmark(0)
    gate.set_member(2, False)
    assert [gate.is_marked(host) for host in range(3)] == [False, True, False]
    gate.unmark(1)
    gate.set_member(2, True)
    successor = passage(2)
    gate.open()
    assert successor.wait()
    controls[2].close()
    assert not successor.wait()
