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
                for position, chance in self._chances(rule, round):
                    self._shape(writes[position], rule, chance)
        self._mesh.writes.update(zip(self._mesh.links, writes, strict=True))

    def skip(self, skipped: range, payloads: Sequence[bytes]) -> None:
        """Count what these rounds would have suffered, each with these payloads, in no time."""
        links = self._mesh.links
        for rule in self.rules:
            if not (rounds := rule.acting(skipped)):
                continue
            positions = self._positions(rule)
            if not isinstance(rule.fault, faults.Reset):
                for position in positions:
                    self._count(rule, len(frame(payloads[position])), len(rounds))
            elif dialling := [position for position in positions if links[position].dials]:
                keys = self._keys(rule, dialling)
                for batch in draws.batches(rounds, len(keys)):
                    resets = np.count_nonzero(draws.uniforms(keys, batch) < rule.fault.p)
                    self._counts.wire[rule.name, "resets"] += int(resets)

    def _shape(self, write: Write, rule: HostRule, chance: float) -> None:
        fault = rule.fault
        self._count(rule, len(write.data), 1)
        if isinstance(fault, faults.Latency):
            write.due += max(fault.ms + fault.jitter * (2 * chance - 1), 0) / 1000
        elif isinstance(fault, faults.Bandwidth):
            rate = fault.kbps * 1000 / 8
            write.seconds_per_byte = max(write.seconds_per_byte, 1 / rate)
            write.piece = min(write.piece, max(int(rate * _BANDWIDTH_STEP_S), 1))
        else:
            write.piece = min(write.piece, fault.bytes)

    def _count(self, rule: HostRule, size: int, frames: int) -> None:
        fault, counts = rule.fault, self._counts.wire
        if isinstance(fault, faults.Fragment):
            counts[rule.name, "fragments"] += frames * -(-size // fault.bytes)
        else:
            counts[rule.name, "held" if isinstance(fault, faults.Latency) else "paced"] += frames

    def _reset(self, rules: list[HostRule], round: int, frames: list[bytes]) -> None:
        """Both ends draw the same resets, so both know to discard the old connection's bytes."""
        links = self._mesh.links
        struck = set()
        for rule in rules:
            for position, chance in self._chances(rule, round):
                if chance < rule.fault.p:
                    struck.add(position)
                    self._counts.wire[rule.name, "resets"] += links[position].dials
        for position in struck:
            links[position].lose(frames[position])
        if struck:
            self._reconnect([links[position] for position in struck], round)

    def _chances(self, rule: HostRule, round: int) -> Iterable[tuple[int, float]]:
        """The position of each link that the rule acts on, and a draw that both ends make."""
        positions = self._positions(rule)
        chances = draws.uniforms(self._keys(rule, positions), round)
        return zip(positions, chances.tolist(), strict=True)

    def _positions(self, rule: HostRule) -> list[int]:
        """Of the connected links that it selects. A reset strikes both directions."""
        slots = rule.outgoing
        if isinstance(rule.fault, faults.Reset):
            slots = np.concatenate([rule.incoming, slots])
        positions = np.unique(self._link_of_slots[slots]).tolist()
        return [at for at in positions if at >= 0 and self._mesh.links[at].sock]

    def _keys(self, rule: HostRule, positions: list[int]) -> draws.Keys:
        ends = np.array([self._mesh.links[at].ends for at in positions], np.uint64)
        return draws.edge_stream(rule.stream, *ends.reshape(-1, 2).T)

    @cached_property
    def _link_of_slots(self) -> Numbers:
        return self._routes.link_of_slots()
