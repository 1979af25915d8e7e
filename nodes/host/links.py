"""One round at one host: from its vertices' outbox, over the links, to their mail."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from vicinal.nodes.faults.counts import Counts
from vicinal.nodes.faults.judge import Judge, sizes_of
from vicinal.nodes.faults.rules import HostRule
from vicinal.nodes.faults.wire import Wire
from vicinal.nodes.host.control import Control
from vicinal.nodes.host.tasks import Crew
from vicinal.nodes.inbox import Mail
from vicinal.nodes.protocol import FATES, Connect, HostSettings, Report, Rule
from vicinal.transport.handshake import Address
from vicinal.transport.link import Link
from vicinal.transport.mesh import Mesh
from vicinal.transport.routes import EdgeRoutes, Routes, TrunkRoutes
from vicinal.transport.switchboard import Switchboard


class Rounds:
    def __init__(
        self, crew: Crew, settings: HostSettings, control: Control, switchboard: Switchboard
    ) -> None:
        graph = crew.graph
        ends = graph.vertices[graph.owners], graph.neighbors, graph.peers
        self._routes: Routes = (
            EdgeRoutes(*ends, graph.dials)
            if settings.links == "edge"
            else TrunkRoutes(graph.host, *ends)
        )
        self.mesh = Mesh(self._routes.links, control)
        self.counts = Counts(len(graph.neighbors))
        self.judge = Judge(graph, self.counts, settings.record)
        self._wire = Wire(self._routes, self.mesh, self.counts, self._open)
        self._crew = crew
        self._control = control
        self._switchboard = switchboard
        self._record = settings.record
        self._always_judge = settings.record == "all" or settings.energy is not None
        self._addresses: dict[int, Address] = {}
        self._rules: dict[tuple[str, int], HostRule] = {}
        self._sent = False
        self._batched = settings.links == "trunk"
        self._vertices = len(graph.vertices)

    def connect(self, command: Connect) -> None:
        self._addresses |= command.addresses
        self._control.gone.difference_update(command.addresses)
        links = [link for link in self.mesh.links if link.peer in command.addresses]
        for link in links:
            link.secure = link.peer in command.remote
        self._open(links)

    def set_rules(self, rules: list[Rule]) -> None:
        """Rules that stay keep their state."""
        self._rules = {
            (rule.name, rule.since): self._rules.get((rule.name, rule.since))
            or HostRule(rule, self._crew.graph)
            for rule in rules
        }
        self.judge.rules = [rule for rule in self._rules.values() if rule.fault.seen]
        self.judge.busy = True
        self._wire.rules = [rule for rule in self._rules.values() if not rule.fault.seen]

    def send_early(self) -> None:
        """Send before the barrier, so that the frames are there when it opens."""
        if not self._sent and not self._wire.rules:
            outbox = self._crew.outbox
            self.mesh.send(self._routes.outgoing(outbox) if self._batched else outbox)
            self._sent = True

    def deliver(self, report: Report) -> Mail:
        crew, judge = self._crew, self.judge
        if not self._sent:
            send = partial(self._wire.send, crew.round) if self._wire.rules else self.mesh.send
            send(self._routes.outgoing(crew.outbox))
        self._sent = False
        received = self.mesh.receive()
        incoming = self._routes.incoming(crew.outbox, received) if self._batched else received
        if self.mesh.broken:
            report["broken"] = list(self.mesh.broken)
            self.mesh.broken.clear()
        anyone_deaf = crew.sleeping or len(crew.live) < self._vertices
        if self._always_judge or anyone_deaf or (judge.busy and judge.has_work(crew.round)):
            return self._judged(incoming, report)
        size = self.counts.all_delivered(incoming)
        if self._record != "none":
            report["traffic"] = [len(incoming) - incoming.count(b""), size]
        return Mail(crew.round, incoming, size, {})

    def _judged(self, incoming: Sequence[bytes], report: Report) -> Mail:
        crew, judge = self._crew, self.judge
        mail = judge.decide(crew.round, crew.outbox, incoming, crew.sleeping)
        if judge.fates:  # sent now, since a message may be fatal to its reader
            self._control.aside(FATES, {"fates": judge.fates, "traffic": judge.traffic})
            judge.fates = []
        elif self._record != "none":
            report["traffic"] = judge.traffic
        if drained := self._pay():
            report["drained"] = drained
        return mail

    def _pay(self) -> list[int]:
        """Charge the batteries for the round, and list the vertices whose battery is empty."""
        crew = self._crew
        if not crew.meter:
            return []
        graph, count = crew.graph, len(crew.graph.vertices)
        sizes = sizes_of(crew.outbox)
        sent = np.zeros(count, np.int64)
        sent[graph.owners] = sizes  # a broadcast is one transmission
        sent[crew.unicasting] = np.bincount(graph.owners, sizes, count)[crew.unicasting]
        running = np.zeros(count, bool)
        running[list(crew.live)] = True
        asleep = self.judge.asleep(crew.round, crew.sleeping)
        heard = np.bincount(graph.owners, self.judge.heard, count)
        return graph.vertices[crew.meter.charge(running, asleep, sent, heard)].tolist()

    def _open(self, links: list[Link]) -> None:
        self._switchboard.connect(links, self._addresses, self._crew.round, self._control)
