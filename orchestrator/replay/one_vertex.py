"""Runs one vertex in this thread, on the inboxes that a trace holds for it."""

from bdb import BdbQuit
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import trio

from vicinal import faults
from vicinal.nodes.faults.judge import sizes_of
from vicinal.nodes.faults.rules import HostRule
from vicinal.nodes.host.status_page import StatusPages
from vicinal.nodes.host.tasks import Crew
from vicinal.nodes.inbox import Mail
from vicinal.nodes.node import Node
from vicinal.nodes.protocol import HostSettings, Late, Setup
from vicinal.orchestrator.deploy.host_graphs import Dealer
from vicinal.orchestrator.deploy.placement import Placement
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.replay.differences import (
    Difference,
    RecordedRun,
    listed,
    raised_in,
    shown,
)
from vicinal.orchestrator.rounds.fault_plan import FaultPlan, Handle
from vicinal.orchestrator.traces.round_format import CUT, NONE, WHOLE, Fate, Round
from vicinal.transport.codec import Unsendable, decode, encode

# It yields whenever the vertex is to run, and the vertex's next exchange resumes it.
Script = Generator[None, None, None]


class Solo:
    """The vertex gets a real `Node`; the trace stands in for its links and the orchestrator."""

    def __init__(self, network: Network, side: RecordedRun, vertex: int) -> None:
        """`network` is never launched: it holds the checked program and options."""
        self.difference: Difference | None = None
        self.error: BaseException | None = None
        self.result: Any = None
        self.rounds = 0
        topology, options = network.topology, network.options
        self._side, self._vertex, self._label = side, vertex, topology.labels[vertex]
        self._job = network.job
        others = (np.arange(topology.n) != vertex).astype(np.int32)
        dealer = Dealer(
            Placement(topology, "task", "trunk", True, others), options, network.assigned
        )
        settings = HostSettings(
            seed=options.seed,
            secret=b"",
            links="trunk",
            message_limit=options.max_message_bytes,
            record="none",
            energy=options.energy,
            checkpoint=False,
        )
        self._setup = Setup(dealer.graph_of(0), settings)
        self._ports = {u: port for port, u in enumerate(topology.neighbors(vertex).tolist())}
        self._sleeps = FaultPlan(topology, dealer.keys, options.seed, can_stall=False)
        for fault in network.faults:
            if isinstance(fault, faults.Sleep):
                self._sleeps.add(fault, 0)
        self._raised: BaseException | None = None  # and not yet matched with a recorded failure
        self._fatal: BaseException | None = None
        self._store: bytes | None = None
        self._restarts = 0
        self._had_returned = False

    def run(self) -> None:
        try:
            if trio.lowlevel.in_trio_run():  # a thread cannot hold two
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(trio.run, self._main).result()
            else:
                trio.run(self._main)
        except* KeyboardInterrupt:
            self._fatal = KeyboardInterrupt()
        if self._fatal:
            raise self._fatal

    async def _main(self) -> None:
        async with trio.open_nursery() as nursery:
            marker = StatusPages(1).of(0)
            self._crew = Crew(self._job, self._setup, marker, nursery, self._turn, self._fail)
            self._script = self._play()
            self._turn()
            await self._crew.unwound.wait()
            self._crew.unwind(self._crew.halted)

    def _turn(self) -> None:
        try:
            while not self._crew.running and not self._fatal:
                next(self._script)
        except StopIteration:
            pass
        except BaseException as error:  # ours, which the program must not catch
            self._fatal = error
        if not self._crew.running:
            self._crew.unwind(self._crew.live.values())

    def _fail(self, node: Node, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt | BdbQuit):
            self._fatal = KeyboardInterrupt()
        self.error = self._raised = error
        with suppress(Unsendable):
            self._store = encode(node.store)

    def _play(self) -> Script:
        """It goes on after a difference, so that a debugger can follow."""
        crew, failure = self._crew, self._side.failure
        crew.start([0])
        yield
        for round, read in self._side.trace.walk():
            for vertex, cause in round.changes:
                if vertex == self._vertex:
                    yield from self._change(cause)
            failed_here = failure and (failure["round"], failure["vertex"]) == self._here
            if self._raised or failed_here:
                self._check_failure(failure["message"] if failure and failed_here else "")
                return
            if round.exchange != NONE or self._side.trace.status == "done":
                self._check_events(round)
            if round.exchange != NONE:
                yield from self._exchange(round, list(read().rows(self._vertex)))
            if round.exchange == WHOLE or self._side.trace.status == "done":
                self._check_return(round)
        if self._raised:
            self._check_failure("")

    @property
    def _here(self) -> tuple[int, Any]:
        return self._crew.round, self._label

    def _change(self, cause: str) -> Script:
        crew = self._crew
        if cause == "restart" and not crew.live:
            self._restarts += 1
            crew.start([0])
            crew.restore(0, self._restarts, self._store)
            yield
        if cause == "restart":
            return
        if cause == "failure":
            run = self._side.run
            self._check_failure(run.failures.get(self._label, "") if run else None)
        for node in crew.halt(list(crew.live)):
            self._store = encode(node.store)

    def _exchange(self, round: Round, rows: list[Fate]) -> Script:
        crew, failure = self._crew, self._side.failure
        self._check_outbox(round, rows)
        arrived = [row for row in rows if row.receiver == self._vertex and row.fate == "delivered"]
        culprit = failure and failure["vertex"] == self._label
        if round.exchange == CUT and not arrived and not culprit:
            return  # its host may not have got this far
        on_time, late = [b""] * len(self._ports), []
        for row in arrived:
            port = self._ports[row.sender]
            if row.sent_round == round.number and not on_time[port]:
                on_time[port] = row.payload
            else:
                late.append(Late(round.number, port, row.sent_round, row.payload))
        crew.inputs = {0: list(self._follow_actions(round))}
        heard = sum(len(row.payload) for row in arrived)
        self._pay(heard)
        self.rounds += bool(crew.live)
        crew.begin_round(Mail(round.number, on_time, heard, {0: late} if late else {}))
        yield

    def _follow_actions(self, round: Round) -> Iterator[bytes]:
        """Yields what the vertex was told, and keeps the sleep faults up to date."""
        for action in round.actions:
            match action:
                case ["tell", [label, message]] if label == self._label:
                    yield encode(message)
                case ["tell_all", [message]]:
                    yield encode(message)
                case ["inject", [{"kind": "sleep", "arguments": arguments}]]:
                    self._sleeps.add(faults.Sleep(**arguments), round.number)
                case ["heal", [name]] if name is None or name in self._sleeps.history:
                    self._sleeps.remove(name and Handle(name))

    def _pay(self, heard: int) -> None:
        crew = self._crew
        if not crew.meter or not crew.live:
            return
        rules = [HostRule(rule, crew.graph) for rule in self._sleeps.rules]
        dozing = any(rule.active(crew.round) and rule.asleep(crew.round)[0] for rule in rules)
        sizes = sizes_of(crew.outbox)
        sent = sizes.sum() if crew.unicasting else sizes.max(initial=0)
        facts = True, dozing or bool(crew.sleeping), sent, heard
        crew.meter.charge(*(np.array([fact]) for fact in facts))

    def _check_failure(self, message: str | None) -> None:
        """`message` is the recorded failure's: empty if there was none, and None if unknown."""
        error, self._raised = self._raised, None
        now = f"raised {type(error).__name__}: {error}" if error else "none"
        kinds = raised_in(message or ""), error and type(error).__name__
        other_kind = kinds[0] and kinds[0].rpartition(".")[2] != kinds[1]
        ends_run = self._side.failure and message == self._side.failure["message"]
        if other_kind or (error and message == "") or (ends_run and not error):
            self._differ("the failure", (message or "none").partition("\n")[0], now)

    def _check_events(self, round: Round) -> None:
        recorded = [values for vertex, values in round.events if vertex == self._vertex]
        emitted, self._crew.events = [decode(event[2]) for event in self._crew.events], []
        if encode(recorded) != encode(emitted):
            self._differ("what it emitted", listed(recorded), listed(emitted))

    def _check_outbox(self, round: Round, rows: list[Fate]) -> None:
        own = [row for row in rows if row.sender == self._vertex and row.sent_round == round.number]
        recorded = {row.receiver: row.payload for row in reversed(own)}  # as before any tampering
        for neighbor, payload in zip(self._ports, self._crew.outbox, strict=True):
            known = round.exchange == WHOLE or neighbor in recorded
            if known and payload != (then := recorded.get(neighbor, b"")):
                told = (listed([decode(p)] if p else []) for p in (then, payload))
                label = self._side.trace.topology.labels[neighbor]
                self._differ(f"its message to {label!r}", *told)

    def _check_return(self, round: Round) -> None:
        returns, run = self._vertex in round.returned, self._side.run
        self._had_returned |= returns
        if payload := self._crew.results.get(0):
            self.result = decode(payload)
        if self._had_returned != bool(payload) and not self._raised:
            states = ("returned" if done else "running" for done in (self._had_returned, payload))
            self._differ("its state", *states)
        elif (
            returns and payload and run and encode(run.results[self._label]) != encode(self.result)
        ):
            self._differ("its result", shown(run.results[self._label]), shown(self.result))

    def _differ(self, what: str, recorded: str, now: str) -> None:
        self.difference = self.difference or Difference(*self._here, what, recorded, now)
