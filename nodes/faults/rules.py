"""Which of a host's slots a fault strikes in a round."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.faults import Drop, Radio, Sleep
from vicinal.nodes.protocol import HostGraph, Numbers, Rule

Mask = NDArray[np.bool_]


class HostRule:
    """A rule as it applies to the messages that come to one host's slots."""

    def __init__(self, rule: Rule, graph: HostGraph) -> None:
        self.name = rule.name
        self.fault: Any = rule.fault
        self.stream = rule.stream
        self._rule = rule
        self._graph = graph
        first, last = getattr(rule.fault, "rounds", None) or (0, None)
        self._first = max(first, rule.since)
        self._last = float("inf") if last is None else last
        self._bursting: Mask | None = None
        self._burst_round = self._first

    def active(self, round: int) -> bool:
        return self._first <= round <= self._last

    def strikes(self, round: int, copy: int = 0) -> Mask:
        """The slots whose message of this round it acts on. Each `copy` of one draws anew."""
        fault = self.fault
        if isinstance(fault, Sleep):
            graph = self._graph
            senders = self._dozes(graph.neighbors, graph.neighbor_keys, round)
            return senders | self.asleep(round)[graph.owners]
        if isinstance(fault, Drop) and fault.burst:
            return self.incoming & self._in_burst(round)
        if isinstance(fault, Radio):
            assert self._graph.delivery is not None
            return self.incoming & (draws.uniforms(self._link_keys, round) >= self._graph.delivery)
        if getattr(fault, "p", 1) == 1:
            return self.incoming
        return self.incoming & (draws.uniforms(self._link_keys, round, copy) < fault.p)

    def asleep(self, round: int) -> Mask:
        """The host's own vertices that a `Sleep` has switched off."""
        return self._dozes(self._graph.vertices, self._graph.keys, round)

    @cached_property
    def incoming(self) -> Mask:
        graph = self._graph
        return self._rule.selects(graph.neighbors, graph.vertices[graph.owners])

    @cached_property
    def outgoing(self) -> Mask:
        graph = self._graph
        return self._rule.selects(graph.vertices[graph.owners], graph.neighbors)

    @cached_property
    def _link_keys(self) -> draws.Keys:
        graph = self._graph
        return draws.link_stream(self.stream, graph.neighbor_keys, graph.keys[graph.owners])

    def _dozes(self, vertices: Numbers, keys: draws.Keys, round: int) -> Mask:
        dozes = draws.uniforms(draws.vertex_stream(self.stream, keys), round) < self.fault.p
        return dozes if self._rule.nodes is None else dozes & np.isin(vertices, self._rule.nodes)

    def _in_burst(self, round: int) -> Mask:
        """A two-state chain per link. A restarted host catches up from the rule's first round."""
        p, leave = self.fault.p, 1 / self.fault.burst
        if self._bursting is None:
            self._bursting = draws.uniforms(self._link_keys, self._first) < p
        while self._burst_round < round:
            self._burst_round += 1
            chance = np.where(self._bursting, 1 - leave, leave * p / (1 - p))
            self._bursting = draws.uniforms(self._link_keys, self._burst_round) < chance
        return self._bursting
