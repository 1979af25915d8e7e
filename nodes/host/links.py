"""A host's TCP connections to its neighbours: from an outbox to the payloads that came in."""

from collections.abc import Sequence

from vicinal.nodes.faults.counts import Counts
from vicinal.nodes.faults.rules import HostRule
from vicinal.nodes.faults.wire import Wire
from vicinal.nodes.host.control import Control
from vicinal.nodes.protocol import Connect, Setup
from vicinal.transport.handshake import Address
from vicinal.transport.link import Link
from vicinal.transport.mesh import Mesh
from vicinal.transport.routes import EdgeRoutes, Routes, TrunkRoutes
from vicinal.transport.switchboard import Switchboard


class TcpLinks:
    def __init__(
        self, setup: Setup, control: Control, switchboard: Switchboard, counts: Counts
    ) -> None:
        graph = setup.graph
        ends = graph.vertices[graph.owners], graph.neighbors, graph.peers
        self._batched = setup.settings.links == "trunk"
        self._routes: Routes = (
            TrunkRoutes(graph.host, *ends) if self._batched else EdgeRoutes(*ends, graph.dials)
        )
        self._mesh = Mesh(self._routes.links, control)
        self._wire = Wire(self._routes, self._mesh, counts, self._open)
        self._control = control
        self._switchboard = switchboard
        self._addresses: dict[int, Address] = {}
        self._sent = False
        self.broken = self._mesh.broken
        self.close = self._mesh.close
        control.on_gone = self._mesh.disconnect

    def connect(self, command: Connect, round: int) -> None:
        self._addresses |= command.addresses
        self._control.gone.difference_update(command.addresses)
        links = [link for link in self._mesh.links if link.peer in command.addresses]
        for link in links:
            link.secure = link.peer in command.remote
        self._open(links, round)

    def set_rules(self, rules: list[HostRule]) -> None:
        self._wire.rules = rules

    def send(self, outbox: list[bytes], hold: bool) -> None:
        self._outbox = outbox
        if not (hold or self._sent or self._wire.rules):
            self._mesh.send(self._routes.outgoing(outbox) if self._batched else outbox)
            self._sent = True

    def receive(self, round: int) -> Sequence[bytes]:
        if not self._sent and self._wire.rules:
            self._wire.send(round, self._routes.outgoing(self._outbox))
        elif not self._sent:
            self.send(self._outbox, hold=False)
        self._sent = False
        received = self._mesh.receive()
        return self._routes.incoming(self._outbox, received) if self._batched else received

    def _open(self, links: list[Link], round: int) -> None:
        self._switchboard.connect(links, self._addresses, round, self._control)
