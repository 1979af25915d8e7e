"""Aggregates the hosts' reports: results, events, output, counters, coins and energy."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np

from vicinal.nodes.protocol import Late, Report
from vicinal.orchestrator.deploy.placement import Placement
from vicinal.orchestrator.results.coins import CoinTally
from vicinal.orchestrator.results.counters import Counters
from vicinal.orchestrator.results.roster import Roster
from vicinal.orchestrator.results.run import Event
from vicinal.topologies.graph import Label
from vicinal.transport.codec import decode_joined

_KEPT_OUTPUT = 16_384  # characters per vertex


class Collector:
    def __init__(self, placement: Placement, roster: Roster) -> None:
        topology = placement.topology
        self.events: list[Event] = []
        self.latest: dict[Label, dict[str, Any]] = {}
        self.output: dict[Label, str] = {}
        self.counters = Counters(topology)
        self.coins = CoinTally(topology)
        self.spent = np.zeros(topology.n)
        # The messages of the round that was released last.
        self.fates: list[list[Any]] = []
        self.traffic = [0, 0]
        self._placement = placement
        self._topology = topology
        self._roster = roster
        self._emitted: list[list[Any]] = []
        self._in_flight: defaultdict[int, list[int]] = defaultdict(list)  # slots, by host

    def absorb(self, host: int, report: Report, round: int) -> None:
        slots, roster = self._placement.slots[host], self._roster
        self._emitted += report.get("events", ())
        self.fates += report.get("fates", ())
        if "traffic" in report:
            self.traffic = [a + b for a, b in zip(self.traffic, report["traffic"], strict=True)]
        if "returned" in report:
            vertices, payloads = report["returned"]
            self.coins.returned_in[vertices] = round
            roster.results.update(zip(vertices.tolist(), decode_joined(payloads), strict=True))
        roster.stores |= report.get("stores", {})
        for late in map(Late._make, report.get("late", ())):
            roster.mail[self._topology.owners.item(slots[late.slot])].append(late)
        if "counts" not in report:
            return
        for counter, cause, outgoing, counts in report["counts"]:
            links = self._topology.opposite[slots] if outgoing else slots
            self.counters.add(counter, cause, links, counts.astype(np.int64))
        for fault, incident, times in report["wire"]:
            self.counters.count(fault, incident, times)
        for slot, *counts in report["coins"]:
            self.coins.add(slots.item(slot), counts)
        self._in_flight[host] = slots[report["in_flight"]].tolist()
        if "spent" in report:
            self.spent[self._placement.vertices[host]] = report["spent"]

    def publish_events(self) -> None:
        """Add what was emitted since the last barrier, in the order of (round, vertex)."""
        if not self._emitted:
            return
        emitted, self._emitted = sorted(self._emitted, key=lambda event: event[0]), []
        values = decode_joined([payload for _, _, payload in emitted])
        labels, events = self._topology.labels, self.events
        start = len(events)
        while start and events[start - 1].round == emitted[0][1]:  # a restart adds to its round
            start -= 1
        merge = start < len(events)
        for (vertex, round, _), observed in zip(emitted, values, strict=True):
            events.append(Event(round, labels[vertex], observed))
            self.latest[labels[vertex]] = self.latest.get(labels[vertex], {}) | observed
        if merge:
            events[start:] = sorted(events[start:], key=lambda e: self._topology.number(e.vertex))

    def print(self, vertex: int | None, stream: str, text: str) -> None:
        if vertex is not None:
            label = self._topology.labels[vertex]
            self.output[label] = (self.output.get(label, "") + text + "\n")[-_KEPT_OUTPUT:]
            text = "\n".join(f"[{label}] {line}" for line in text.split("\n"))
        file = getattr(sys, stream)
        encoding = getattr(file, "encoding", None) or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True)

    def drop_undeliverable(self, round: int, record: str) -> None:
        for vertex, late in self._roster.take_undeliverable(round):
            slot, cause = self._slot_of(vertex, late), self._roster.crashed[vertex]
            self.counters.add("dropped", cause, slot, 1)
            if record != "none":
                ends = [self._topology.indices.item(slot)], [vertex]
                payload = late.payload if record == "all" else b""
                self.fates.append([*ends, late.sent_round, "dropped", cause, [payload]])

    def lose_in_flight(self, host: int) -> None:
        """Delayed messages that a host held die with it."""
        self.counters.add_each("dropped", "failure", self._in_flight.pop(host, []))

    def count_in_flight(self) -> None:
        slots = [slot for held in self._in_flight.values() for slot in held]
        slots += [self._slot_of(v, late) for v, mail in self._roster.mail.items() for late in mail]
        self.counters.add_each("in_flight", "", slots)

    def _slot_of(self, vertex: int, late: Late) -> int:
        return self._placement.slots[self._placement.host_of[vertex]].item(late.slot)
