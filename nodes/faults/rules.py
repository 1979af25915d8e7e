"""Which of a host's slots a fault strikes in a round."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.faults import Drop, Radio, Sleep
from vicinal.nodes.protocol import Numbers, Rule, Share

Mask = NDArray[np.bool_]


class HostRule:
    """A rule as it applies to the messages that come to one host's slots."""

    def __init__(self, rule: Rule, share: Share) -> None:
        self.name = rule.name
        self.fault: Any = rule.fault
        self.stream = rule.stream
        self._rule = rule
        self._share = share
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
            share = self._share
            senders = self._dozes(share.neighbors, share.neighbor_keys, round)
            return senders | self.asleep(round)[share.owners]
        if isinstance(fault, Drop) and fault.burst:
            return self.incoming & self._in_burst(round)
        if isinstance(fault, Radio):
            assert self._share.delivery is not None
            return self.incoming & (draws.uniforms(self._link_keys, round) >= self._share.delivery)
        if getattr(fault, "p", 1) == 1:
            return self.incoming
        return self.incoming & (draws.uniforms(self._link_keys, round, copy) < fault.p)

    def asleep(self, round: int) -> Mask:
        """The host's own vertices that a `Sleep` has switched off."""
        return self._dozes(self._share.vertices, self._share.keys, round)

    @cached_property
    def incoming(self) -> Mask:
        share = self._share
        return self._rule.selects(share.neighbors, share.vertices[share.owners])

    @cached_property
    def outgoing(self) -> Mask:
        share = self._share
        return self._rule.selects(share.vertices[share.owners], share.neighbors)

    @cached_property
    def _link_keys(self) -> draws.Keys:
        share = self._share
        return draws.link_stream(self.stream, share.neighbor_keys, share.keys[share.owners])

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
