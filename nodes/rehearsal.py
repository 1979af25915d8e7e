"""A tiny run in the fork server, before it forks.

Code that runs for the first time fills caches and rewrites its own bytecode. Done here, those pages
stay shared; done in each host, they would be copied, at a cost in memory and in launch time.
"""

import os
import pickle
import socket
from collections.abc import Iterator

import numpy as np
import trio

from vicinal.nodes import protocol
from vicinal.nodes.control import Control
from vicinal.nodes.host import Host, Site
from vicinal.nodes.marker import Markers
from vicinal.nodes.node import Node
from vicinal.transport.channel import Channel
from vicinal.transport.codec import decode

_TIMES = 8  # CPython 3.11 specialises a function at its eighth call


async def _program(node: Node) -> None:
    for _ in range(2):
        await node.exchange(node.id)


def _commands(orchestrator: Channel) -> Iterator[protocol.Command]:
    pair = np.arange(2)
    keys, other = pair.astype(np.uint64), pair[::-1].copy()
    share = protocol.Share(
        *(0, 2, 1, pair, pair, keys, np.arange(3), pair),
        *(other, other, keys, 0 * pair, pair == 0, keys, None),
        *({}, {}, {}, {}),
    )
    yield protocol.Setup(share, protocol.Settings(0, os.urandom(32), "edge", 99, "none", None, False))
    yield protocol.Connect({0: decode(orchestrator.receive())[1]["address"]})
    yield from (protocol.Start(), protocol.Release(), protocol.Release(), protocol.Stop())


class _Scripted(Control):
    def __init__(self, host: Channel, orchestrator: Channel) -> None:
        super().__init__(host)
        self._orchestrator = orchestrator
        self._script = _commands(orchestrator)

    def next_command(self) -> protocol.Command:
        self._orchestrator.send(pickle.dumps(next(self._script), protocol=5))
        return super().next_command()


def rehearse() -> None:
    for _ in range(_TIMES):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            control = _Scripted(Channel(ours), Channel(theirs))
            marker = Markers(1).of(0)
            marker.reset()
            trio.run(Host([(_program, {})], control, Site(marker)).serve)
