"""A tiny run in the fork server, before it forks.

Code that runs for the first time fills caches and rewrites its own bytecode. Done here, those pages
stay shared; done in each host, they would be copied, at a cost in memory and in launch time.
"""

import os
import pickle
import socket

import numpy as np

from vicinal.nodes import protocol
from vicinal.nodes.host.control import Control
from vicinal.nodes.host.host import serve
from vicinal.nodes.host.status_page import StatusPages
from vicinal.nodes.host.tasks import Tasks
from vicinal.nodes.node import Node
from vicinal.transport.channel import Channel

_TIMES = 8  # CPython 3.11 specialises a function at its eighth call


async def _program(node: Node) -> None:
    for _ in range(2):
        await node.exchange(node.id)


def _setup() -> protocol.Setup:
    pair = np.arange(2)
    keys, other = pair.astype(np.uint64), pair[::-1].copy()
    graph = protocol.HostGraph(
        host=0,
        n=2,
        max_degree=1,
        vertices=pair,
        labels=pair,
        keys=keys,
        offsets=np.arange(3),
        owners=pair,
        neighbors=other,
        neighbor_labels=other,
        neighbor_keys=keys,
        peers=0 * pair,
        dials=pair == 0,
        secrets=keys,
    )
    return protocol.Setup(graph, protocol.HostSettings(seed=0, secret=os.urandom(32), links="edge"))


class _Scripted(Control):
    """Plays the orchestrator too: each command is in the socket before the host asks for it."""

    def __init__(self, host: Channel, orchestrator: Channel) -> None:
        super().__init__(host)
        self._send = lambda command: orchestrator.send(pickle.dumps(command, protocol=5))
        self._send(_setup())
        self._script = [protocol.Stop(), protocol.Release(), protocol.Release(), protocol.Start()]

    def aside(self, report: protocol.Report) -> None:
        self._script.append(protocol.Connect({0: report["address"]}))
        super().aside(report)

    def report(self, report: protocol.Report) -> protocol.Command:
        self._send(self._script.pop())
        return super().report(report)


def warm_up() -> None:
    for _ in range(_TIMES):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            control = _Scripted(Channel(ours), Channel(theirs))
            serve(Tasks([(_program, {})], StatusPages(1).of(0)), control)
