"""Faults on the wire: they pace, split and reset real connections, and change only the time."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from vicinal import draws, faults
from vicinal.nodes.faults.counts import Counts
from vicinal.nodes.faults.rules import HostRule
from vicinal.nodes.protocol import Numbers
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
                for position, chance in self._chances(rule, rule.outgoing, round):
                    self._shape(writes[position], rule, chance)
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
            slots = np.concatenate([rule.incoming, rule.outgoing])
            for position, chance in self._chances(rule, slots, round):
                if chance < rule.fault.p:
                    struck.add(position)
                    self._counts.wire[rule.name, "resets"] += links[position].dials
        for position in struck:
            links[position].lose(frames[position])
        if struck:
            self._reconnect([links[position] for position in struck], round)

    def _chances(self, rule: HostRule, slots: Numbers, round: int) -> Iterable[tuple[int, float]]:
        """The position of each connected link of these slots, and a draw that both ends make."""
        links, positions = self._mesh.links, np.unique(self._link_of_slots[slots]).tolist()
        positions = [at for at in positions if at >= 0 and links[at].sock]
        ends = np.array([links[at].ends for at in positions], np.uint64).reshape(-1, 2)
        chances = draws.uniforms(draws.edge_stream(rule.stream, *ends.T), round)
        return zip(positions, chances.tolist(), strict=True)

    @cached_property
    def _link_of_slots(self) -> Numbers:
        return self._routes.link_of_slots()
