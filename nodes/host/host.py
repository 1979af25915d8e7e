"""A host carries out the orchestrator's commands for its vertices: one of them, or a million."""

import ssl
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import trio

from vicinal.nodes import protocol
from vicinal.nodes.faults.judge import TamperFailed
from vicinal.nodes.host.control import PLAIN_RELEASE, Control
from vicinal.nodes.host.links import Rounds
from vicinal.nodes.host.status_page import StatusPage
from vicinal.nodes.host.tasks import Crew
from vicinal.nodes.host.tracebacks import explain
from vicinal.nodes.node import Node
from vicinal.nodes.protocol import FAILURE, Job, Release, Report, Setup
from vicinal.transport.codec import Unsendable
from vicinal.transport.handshake import Credentials
from vicinal.transport.switchboard import Switchboard


@dataclass
class Site:
    """Where a host runs. A process of its own replaces the functions; a thread does not."""

    marker: StatusPage
    interface: str = "127.0.0.1"
    tls: tuple[ssl.SSLContext, ssl.SSLContext] | None = None
    due: bool = False  # whether `before_report` has anything to do
    before_report: Callable[[], None] = lambda: None
    after_start: Callable[[], None] = lambda: None
    before_death: Callable[[], None] = lambda: None
    leave: Callable[[], None] = lambda: None  # called before crashed vertices would be unwound


class Host:
    crew: Crew

    def __init__(self, job: Job, control: Control, site: Site) -> None:
        self._job = job
        self._control = control
        self._site = site
        self._report: Report = {}
        self._hold = True
        self._failed: list[Node] = []

    async def serve(self) -> None:
        try:
            setup = self._control.first_command()
        except EOFError:
            return
        assert isinstance(setup, Setup)
        self._checkpoint = setup.settings.checkpoint
        site = self._site
        with ExitStack() as sockets:
            switchboard = Switchboard(site.interface, Credentials(setup.settings.secret, site.tls))
            sockets.callback(switchboard.close)
            async with trio.open_nursery() as nursery:
                crew = Crew(self._job, setup, site.marker, nursery, self._turn, self.fail)
                self.crew = crew
                self._rounds = Rounds(crew, setup.settings, self._control, switchboard)
                sockets.callback(self._rounds.mesh.close)
                self._control.on_gone = self._rounds.mesh.disconnect
                self._report["address"] = switchboard.address
                self._turn()
                await crew.unwound.wait()
                site.leave()
                crew.unwind(crew.halted)

    def fail(self, node: Node, error: BaseException) -> None:
        """Tell of it at once: another vertex may keep this host from ever reporting."""
        self._failed.append(node)
        self._tell_failure(node.index, error)

    def _tell_failure(self, vertex: int | None, error: BaseException, where: str = "") -> None:
        summary, traceback = explain(error)
        try:
            self._site.before_report()
            self._control.aside(FAILURE, vertex, where + summary, traceback, not where)
        except EOFError:
            pass  # the next report finds that out too

    def _turn(self) -> None:
        """With every vertex parked: report and obey, until some vertex has to run.

        A process per vertex comes here with cold caches, so a plain round calls little.
        """
        crew, rounds = self.crew, self._rounds
        try:
            while not crew.running:
                if not self._hold:
                    rounds.send_early()
                if (
                    crew.events
                    or crew.results
                    or self._failed
                    or self._checkpoint
                    or self._site.due
                ):
                    self._write_report()
                report, self._report = self._report, {}
                command = self._control.report(report)
                if type(command) is not Release:
                    self._obey(command)
                    continue
                self._hold = command.hold
                if command is not PLAIN_RELEASE or crew.inputs:
                    self._take_news(command)
                crew.begin_round(rounds.deliver(self._report))
            return
        except EOFError:
            pass
        except TamperFailed as failure:
            name, slot = failure.args
            receiver = crew.graph.vertices.item(crew.graph.owners[slot])
            where = f"on a message that it was sent in round {crew.round}, the fault {name} "
            self._tell_failure(receiver, failure.__cause__ or failure, where)
        except BaseException as error:
            self._tell_failure(None, error, "its host ")
        crew.unwind(crew.live.values())

    def _write_report(self) -> None:
        crew, report = self.crew, self._report
        self._site.before_report()
        if crew.events:
            report["events"], crew.events = crew.events, []
        if crew.results:
            positions = list(crew.results)
            self._rounds.judge.returned[positions] = True
            report["returned"] = [crew.graph.vertices[positions], list(crew.results.values())]
            crew.results = {}
        if self._failed:
            crew.forget(self._failed)
            self._keep_remains(self._failed)
            self._failed = []
        if self._checkpoint:
            self._keep_stores(list(crew.live.values()), strict=False)
            self._collect()

    def _take_news(self, release: Release) -> None:
        crew, rounds = self.crew, self._rounds
        if release.rules is not None:
            rounds.set_rules(release.rules)
        if release.down is not None:
            rounds.judge.set_down(release.down)
        if crew.inputs or release.inputs or release.broadcast:
            crew.inputs = dict.fromkeys(crew.live if release.broadcast else (), release.broadcast)
            for position in crew.graph.positions(list(release.inputs)):
                crew.inputs[position] = release.inputs[crew.graph.vertices.item(position)]

    def _obey(self, command: protocol.Command) -> None:
        crew, graph = self.crew, self.crew.graph
        match command:
            case protocol.Connect():
                self._rounds.connect(command)
            case protocol.Start(restarts=None):
                crew.start(range(len(graph.vertices)))
                self._site.after_start()
            case protocol.Start(restarts=dict() as restarts):
                positions = graph.positions(list(restarts))
                crew.start(positions)
                for position in positions:
                    count, store, late = restarts[graph.vertices.item(position)]
                    self._rounds.judge.expect(late)
                    crew.restore(position, count, store)
                self._site.after_start()
            case protocol.Halt(vertices):
                self._keep_remains(crew.halt(graph.positions(vertices)))
                self._collect()
            case protocol.Collect():
                self._collect()
            case _:
                raise EOFError

    def _keep_remains(self, nodes: list[Node]) -> None:
        """Hand the orchestrator what a restart needs, since this process may be killed next."""
        self._site.before_death()
        late = self._rounds.judge.take_late([node._position for node in nodes])
        self._report["late"] = [list(message) for message in late]
        self._keep_stores(nodes, strict=nodes is not self._failed)

    def _keep_stores(self, nodes: list[Node], strict: bool) -> None:
        stores = self._report.setdefault("stores", {})
        for node in nodes:
            try:
                stores[node.index] = self.crew.encode(node.store)
            except Unsendable as error:
                if strict:
                    self._tell_failure(node.index, error, "keeping its store for a restart ")

    def _collect(self) -> None:
        crew, late = self.crew, self._rounds.judge.late
        if "counts" in self._report:
            return
        self._report |= self._rounds.counts.take()
        self._report["in_flight"] = [m.slot for messages in late.values() for m in messages]
        self._report["coins"] = crew.coins.take_counts()
        if crew.meter:
            self._report["spent"] = crew.meter.spent
