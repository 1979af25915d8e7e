"""A run's hosts: starts them, commands them, and turns their deaths into crashes or an error."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from vicinal.nodes import protocol
from vicinal.nodes.process import coverage
from vicinal.nodes.protocol import FATES, MEASURED, OUTPUT, HostSettings, Report
from vicinal.orchestrator.deploy.base import Deployment
from vicinal.orchestrator.deploy.host_graphs import Dealer
from vicinal.orchestrator.deploy.pickling import ship
from vicinal.orchestrator.deploy.placement import Placement
from vicinal.orchestrator.results.collector import Collector
from vicinal.orchestrator.results.roster import Roster
from vicinal.orchestrator.rounds.control_links import ControlLinks
from vicinal.orchestrator.rounds.failures import Diagnosis, Failure
from vicinal.transport.handshake import Address

_LAUNCH_S = 120.0
_FAREWELL_S = 2.0
_COLLECT = pickle.dumps(protocol.Collect())


class Failed(Exception):
    """Carries a `Failure` up to `Network`, which adds what was gathered."""


class Fleet:
    def __init__(
        self,
        placement: Placement,
        dealer: Dealer,
        deployment: Deployment,
        settings: HostSettings,
        round_timeout: float,
        checkpoint: Callable[[], None],
    ) -> None:
        self.round = 0
        self.roster = Roster(placement.topology)
        self.collector = Collector(placement, self.roster)
        self.drained: list[int] = []
        self.survived: dict[int, str] = {}  # the failures that counted as crashes
        self._placement = placement
        self._dealer = dealer
        self._deployment = deployment
        self._settings = settings
        self._links = ControlLinks(deployment, self, checkpoint)
        self._diagnosis = Diagnosis(placement, deployment)
        self._timeout = math.inf if placement.in_process else round_timeout
        tls_handshakes = placement.connections if placement.remote else 0
        allowance = _LAUNCH_S + placement.topology.n / 10_000 + tls_handshakes / 25
        self._launch_timeout = max(self._timeout, allowance)
        self._addresses: dict[int, Address] = {}
        self._fatal: list[Failure] = []
        self._raised: list[int] = []
        self._broken: list[tuple[int, int]] = []
        self._late: set[int] = set()
        self._stopping = False

    @property
    def alive(self) -> Mapping[int, Any]:
        return self._links.sockets

    def open(self, hosts: list[int]) -> None:
        """Start these hosts, and connect them to each other and to the living ones."""
        self._links.add(hosts)
        self.ask(((host, self._setup(host)) for host in hosts), self._launch_timeout)
        new, peers = set(hosts), self._placement.peers
        involved = new.union(*(peers[host] for host in hosts)) & self.alive.keys()
        commands = []
        for host in involved:
            wanted = [p for p in peers[host] if p in self.alive and (host in new or p in new)]
            machine = self._deployment.machine
            remote = {peer for peer in wanted if machine(peer) != machine(host)}
            connect = protocol.Connect({peer: self._addresses[peer] for peer in wanted}, remote)
            commands.append((host, pickle.dumps(connect)))
        self.ask(commands, self._launch_timeout)

    def start_programs(self) -> None:
        start = pickle.dumps(protocol.Start())
        spawning = self._placement.topology.n / 10_000  # seconds that are not the programs' fault
        self.ask([(host, start) for host in self.alive], self._timeout + spawning)

    def ask(
        self,
        commands: Iterable[tuple[int, bytes]],
        timeout: float | None = None,
        stalls: Mapping[int, float] | None = None,
    ) -> None:
        timeout = timeout or self._timeout
        self._late = self._links.ask(commands, timeout, stalls)
        if self._late and not self._fatal:
            self._fatal.append(
                self._diagnosis.late(self._late, self.round, round(timeout, 1) or timeout)
            )
        self._conclude()

    def notice_deaths(self) -> None:
        """Take note of hosts that died while the network was parked."""
        self._links.listen(0)
        self._conclude()

    def kill(self, hosts: list[int]) -> None:
        hosts = [host for host in hosts if host in self.alive]
        if hosts:
            self._deployment.reap(hosts)
        for host in hosts:
            self._links.remove(host)
        for host in hosts:
            self._announce_death(host)

    def collect(self) -> None:
        self.ask([(host, _COLLECT) for host in self.alive], self._launch_timeout)

    def salvage(self) -> None:
        """After a failure, gather the counters of the hosts that can still answer."""
        self._stopping = True
        hosts = self.alive.keys() - self._late
        self._links.ask([(host, _COLLECT) for host in hosts], _FAREWELL_S)

    def dismiss(self) -> None:
        """Give the programs that wanted more rounds a moment for their `finally` blocks."""
        self._stopping = True
        stop = pickle.dumps(protocol.Stop())
        for host in self.alive.keys() - self._late:
            self._links.tell(host, stop)
        deadline = time.monotonic() + _FAREWELL_S
        while self.alive.keys() - self._late and time.monotonic() < deadline:
            self._links.listen(deadline - time.monotonic())

    def close(self) -> None:
        self._links.close()

    def on_report(self, host: int, report: Report) -> None:
        if "address" in report:
            self._addresses[host] = report["address"]
        self.drained += report.get("drained", ())
        self._broken += [(host, peer) for peer in report.get("broken", ())]
        self.collector.absorb(host, report, self.round)

    def on_aside(self, host: int, kind: int, body: list[Any]) -> None:
        if kind == OUTPUT:
            self.collector.print(*body)
        elif kind == FATES:
            self.collector.absorb(host, body[0], self.round)
        elif kind == MEASURED:
            coverage.absorb(*body)
        else:
            self._on_failure(host, *body)

    def _on_failure(
        self, host: int, vertex: int, what: str, traceback: str, survivable: bool
    ) -> None:
        failure = self._diagnosis.raised(host, self.round, vertex, what, traceback)
        if survivable and self._settings.checkpoint:
            self.survived[vertex] = f"{failure.text}\n{traceback}"
            self._raised.append(vertex)
        else:
            self._fail(failure)

    def on_death(self, host: int) -> None:
        if not self._stopping:
            [exit] = self._deployment.reap([host])
            running = list(filter(self.roster.is_running, self._placement.vertices[host].tolist()))
            self._lose(host, self._diagnosis.died(host, self.round, exit, running))
            self._announce_death(host)

    def _lose(self, host: int, failure: Failure) -> None:
        if not self._settings.checkpoint:
            if not any(self._placement.host_of[told.vertex] == host for told in self._fatal):
                self._fail(failure)
            return
        self.collector.lose_in_flight(host)
        for vertex in self._placement.vertices[host].tolist():
            if self.roster.is_running(vertex):
                self.survived.setdefault(vertex, failure.text)
                self.roster.crash(vertex, self.round, "failure")
            elif vertex in self.roster.results:
                self.roster.lose_host_of(vertex)

    def _fail(self, failure: Failure) -> None:
        self._fatal.append(failure)
        self._links.give_up_soon()

    def _announce_death(self, host: int) -> None:
        notice = pickle.dumps(protocol.Gone(host))
        for peer in self._placement.peers[host]:
            self._links.tell(peer, notice)

    def _conclude(self) -> None:
        """Deal with what went wrong while the hosts answered."""
        if self._fatal:
            raise Failed(min(self._fatal, key=lambda failure: failure.vertex))
        if self._raised:
            raised, self._raised = sorted(filter(self.roster.is_running, self._raised)), []
            for vertex in raised:
                self.roster.crash(vertex, self.round, "failure")
            if self._placement.mode == "process":
                self.kill(raised)
        if self._broken:
            broken, self._broken = self._broken, []
            # Nearly always the peer has just died, which asking it anything will show.
            self.ask([(peer, _COLLECT) for peer in {peer for _, peer in broken}])
            # A host that is cut off accuses all its peers, and each of them accuses it.
            accused = Counter(peer for _, peer in broken)
            for host, peer in sorted(broken, key=lambda pair: (-accused[pair[1]], pair)):
                if host in self.alive and peer in self.alive:
                    self._lose(peer, self._diagnosis.cut(host, peer, self.round))
                    self.kill([peer])
            self._conclude()

    def _setup(self, host: int) -> bytes:
        spent = (
            self.collector.spent[self._placement.vertices[host]] if self._settings.energy else None
        )
        setup = protocol.Setup(self._dealer.graph_of(host), self._settings, self.round, spent)
        return ship(setup, "an attribute of the graph", self._placement.remote)
