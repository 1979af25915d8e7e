"""Which of a host's slots a fault strikes in a round. It costs only the slots that it selects."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.arrays import among, spans
from vicinal.faults import Drop, Radio, Sleep
from vicinal.nodes.faults import bursts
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
        self.first = max(first, rule.since)
        self.last = float("inf") if last is None else last
        self._keys: draws.Keys | None = None
        self._bursting: Mask | None = None
        self._burst_round = self.first

    def active(self, round: Any) -> Any:
        """In a round, or in each of an array."""
        return (self.first <= round) & (round <= self.last)

    def acting(self, rounds: range) -> range:
        """Those of these rounds in which it is active."""
        return range(max(rounds.start, self.first), int(min(rounds.stop, self.last + 1)))

    @property
    def concerns_host(self) -> bool:
        """A `Sleep` also saves the battery of a vertex that has no links."""
        return isinstance(self.fault, Sleep) or len(self.incoming) > 0

    def expire(self) -> None:
        """Free its arrays, once its last round is over."""
        self._keys = self._bursting = None

    def strikes(self, round: int, copy: int = 0) -> Numbers:
        """The slots whose message of this round it acts on. Each `copy` of one draws anew."""
        fault, graph, slots = self.fault, self._graph, self.incoming
        if isinstance(fault, Sleep):
            owners = graph.owners[slots]
            senders = self._dozes(graph.neighbors[slots], graph.neighbor_keys[slots], round)
            return slots[senders | self._dozes(graph.vertices[owners], graph.keys[owners], round)]
        if isinstance(fault, Drop) and fault.burst:
            return slots[self._in_burst(round)]
        if isinstance(fault, Radio):
            assert graph.delivery is not None
            return slots[self._uniforms(round) >= graph.delivery[slots]]
        if getattr(fault, "p", 1) == 1:
            return slots
        return slots[self._uniforms(round, copy) < fault.p]

    def asleep(self, round: int) -> Numbers:
        """The positions of the host's own vertices that a `Sleep` has switched off."""
        graph, nodes = self._graph, self._rule.nodes
        own = np.arange(len(graph.vertices)) if nodes is None else _places(nodes, graph.vertices)
        return own[self.dozing(own, round)]

    def dozing(self, positions: Numbers, round: int | Numbers) -> Mask:
        """Whether a `Sleep` switches each of these off, in a round or in a column of rounds."""
        return self._dozes(self._graph.vertices[positions], self._graph.keys[positions], round)

    @cached_property
    def incoming(self) -> Numbers:
        """The slots, ascending, whose incoming messages it selects."""
        return self._selected(outgoing=False)

    @cached_property
    def outgoing(self) -> Numbers:
        return self._selected(outgoing=True)

    def _selected(self, outgoing: bool) -> Numbers:
        graph, named = self._graph, self._rule.named
        if named is None:
            return graph.slots
        slots = slots_touching(graph, named)
        others, own = graph.neighbors[slots], graph.vertices[graph.owners[slots]]
        senders, receivers = (own, others) if outgoing else (others, own)
        return slots[self._rule.selects(senders, receivers)]

    def _uniforms(self, round: int, copy: int = 0) -> NDArray[np.float64]:
        """One for each of the `incoming` slots."""
        if self._keys is None:
            graph, slots = self._graph, self.incoming
            ends = graph.neighbor_keys[slots], graph.keys[graph.owners[slots]]
            self._keys = draws.link_stream(self.stream, *ends)
        return draws.uniforms(self._keys, round, copy)

    def _dozes(self, vertices: Numbers, keys: draws.Keys, round: int | Numbers) -> Mask:
        dozes = draws.uniforms(draws.vertex_stream(self.stream, keys), round) < self.fault.p
        return dozes if self._rule.nodes is None else dozes & among(vertices, self._rule.nodes)

    def _in_burst(self, round: int) -> Mask:
        """A restarted host catches up from the rule's first round."""
        p, rounds = self.fault.p, range(self._burst_round + 1, round + 1)
        if self._bursting is None:
            self._bursting = self._uniforms(self.first) < p
        assert self._keys is not None
        self._bursting = bursts.advance(self._bursting, self._keys, rounds, p, self.fault.burst)
        self._burst_round = round
        return self._bursting


def slots_touching(graph: HostGraph, vertices: Numbers) -> Numbers:
    """The host's slots, ascending, that belong to one of these vertices or face one."""
    own = _places(vertices, graph.vertices)
    order, neighbors = graph.by_neighbor
    facing = spans(neighbors.searchsorted(vertices), neighbors.searchsorted(vertices, "right"))
    return np.union1d(spans(graph.offsets[own], graph.offsets[own + 1]), order[facing])


def _places(values: Numbers, ascending: Numbers) -> Numbers:
    """Where those of `values` that are in `ascending` stand in it."""
    return ascending.searchsorted(values[among(values, ascending)])
