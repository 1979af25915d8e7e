"""Faults on the wire: they pace, split and reset real connections, and change only the time."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from vicinal import draws, faults
from vicinal.nodes.faults.counts import Counts
from vicinal.nodes.faults.rules import HostRule, Mask
from vicinal.transport.frames import frame
from vicinal.transport.mesh import Link, Mesh, Write
from vicinal.transport.routes import Routes

_BANDWIDTH_STEP_S = 0.005


class Wire:
    """A trunk suffers a fault if any of the edges that it carries does."""

    def __init__(
        self,
        routes: Routes,
        mesh: Mesh,
        counts: Counts,
        reconnect: Callable[[list[Link], int], None],
    ) -> None:
        self.rules: list[HostRule] = []
        self._routes = routes
        self._mesh = mesh
        self._counts = counts
        self._reconnect = reconnect

    def send(self, round: int, payloads: Sequence[bytes]) -> None:
        """Queue the round's frames on the mesh, each at its pace."""
        rules = [rule for rule in self.rules if rule.active(round)]
        frames = list(map(frame, payloads))
        self._reset([r for r in rules if isinstance(r.fault, faults.Reset)], round, frames)
        now = time.monotonic()
        writes = [Write(memoryview(data), now) for data in frames]
        for rule in rules:
            if not isinstance(rule.fault, faults.Reset):
                chances = self._uniforms(rule, round)
                for position in self._links_of(rule.outgoing):
                    self._shape(writes[position], rule, chances[position])
        self._mesh.writes.update(zip(self._mesh.links, writes, strict=True))

    def _shape(self, write: Write, rule: HostRule, chance: float) -> None:
        fault, counts = rule.fault, self._counts.wire
        if isinstance(fault, faults.Latency):
            write.due += max(fault.ms + fault.jitter * (2 * chance - 1), 0) / 1000
            counts[rule.name, "held"] += 1
        elif isinstance(fault, faults.Bandwidth):
            rate = fault.kbps * 1000 / 8
            write.seconds_per_byte = max(write.seconds_per_byte, 1 / rate)
            write.piece = min(write.piece, max(int(rate * _BANDWIDTH_STEP_S), 1))
            counts[rule.name, "paced"] += 1
        else:
            write.piece = min(write.piece, fault.bytes)
            counts[rule.name, "fragments"] += -(-len(write.data) // fault.bytes)

    def _reset(self, rules: list[HostRule], round: int, frames: list[bytes]) -> None:
        """Both ends draw the same resets, so both know to discard the old connection's bytes."""
        links = self._mesh.links
        struck = set()
        for rule in rules:
            chances = self._uniforms(rule, round)
            for position in self._links_of(rule.incoming | rule.outgoing):
                if chances[position] < rule.fault.p:
                    struck.add(position)
                    self._counts.wire[rule.name, "resets"] += links[position].dials
        for position in struck:
            links[position].lose(frames[position])
        if struck:
            self._reconnect([links[position] for position in struck], round)

    def _links_of(self, slots: Mask) -> list[int]:
        positions = np.unique(self._routes.link_of_slots()[slots]).tolist()
        return [at for at in positions if at >= 0 and self._mesh.links[at].sock]

    def _uniforms(self, rule: HostRule, round: int) -> list[float]:
        """One per link, the same at both of its ends."""
        ends = np.array([link.ends for link in self._mesh.links], np.uint64).reshape(-1, 2)
        return draws.uniforms(draws.edge_stream(rule.stream, *ends.T), round).tolist()
