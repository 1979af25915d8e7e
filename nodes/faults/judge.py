"""Decides what becomes of each message. No I/O happens here.

Every frame crosses the wire, and the receiver's host judges it after the barrier, from the seed
alone. So nobody guesses by a timeout, and a run's faults are the same wherever its vertices live.
A message to a crashed vertex is counted by the sender's host, as the receiver's may be dead.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf

import numpy as np

from vicinal import faults
from vicinal.arrays import among
from vicinal.nodes.context import Output
from vicinal.nodes.faults.counts import Counts
from vicinal.nodes.faults.rules import HostRule, Mask
from vicinal.nodes.inbox import Mail
from vicinal.nodes.protocol import FateBatch, HostGraph, HostSettings, Late, Numbers, Report
from vicinal.transport.codec import decode, encode

# The order in which faults act on a message.
_LOSSES = (faults.Sleep, faults.Partition, faults.Radio, faults.Drop)


class TamperFailed(Exception):
    """A `Tamper` function raised. Its arguments: the fault's name, and the receiver."""


def sizes_of(payloads: Sequence[bytes]) -> Numbers:
    return np.fromiter(map(len, payloads), np.int64, len(payloads))


class Judge:
    """Turns the payloads that came to one host's slots into its mail, under the run's faults."""

    def __init__(self, graph: HostGraph, settings: HostSettings, counts: Counts) -> None:
        self.late: defaultdict[int, list[Late]] = defaultdict(list)  # by the round it is due
        self.heard = np.zeros(0)  # the round's bytes delivered, per slot
        self._graph = graph
        self._counts = counts
        self._record = settings.record
        self._rules: list[HostRule] = []
        self._acting_now: dict[type, list[HostRule]] = {}  # by kind
        self._next_change: float = inf  # the round in which a rule begins, or is over
        self._delay_spans = np.zeros((0, 2), np.int64)  # each acting delay's first and last slot
        self._returned = np.zeros(len(graph.vertices), bool)
        # Whether every round has to be judged message by message.
        self._always = settings.record == "all" or settings.energy is not None
        self._fates: list[FateBatch] = []
        self._sent = self._size = 0
        self._to_crashed: dict[str, Numbers] = {}  # slots, by cause
        self._void = np.zeros(len(graph.neighbors), bool)  # slots with a crashed end
        self._any_void = False
        self._round = 0
        self._payloads: list[bytes] = []

    def set_rules(self, rules: list[HostRule]) -> None:
        self._rules, self._next_change = [rule for rule in rules if rule.concerns_host], 0

    def set_returned(self, positions: list[int]) -> None:
        self._returned[positions] = self._always = True

    def set_down(self, down: dict[str, list[int]]) -> None:
        graph, causes = self._graph, list(down)
        cause_of = {vertex: at for at, cause in enumerate(causes) for vertex in down[cause]}
        crashed = np.array(sorted(cause_of), np.int64)
        facing = among(graph.neighbors, crashed)
        self._void = facing | among(graph.vertices, crashed)[graph.owners]
        self._any_void = bool(self._void.any())
        slots = defaultdict(list)
        for slot in np.flatnonzero(facing).tolist():
            slots[cause_of[graph.neighbors.item(slot)]].append(slot)
        self._to_crashed = {causes[at]: np.array(slots[at]) for at in sorted(slots)}

    def take_fates(self) -> Report:
        """What a recording needs of the last round."""
        fates, self._fates = self._fates, []
        return {"fates": fates, "sent": self._sent, "size": self._size}

    def asleep(self, round: int, sleeping: list[int]) -> Mask:
        """The vertices whose radio is off in the round just decided, by choice or by a fault."""
        asleep = np.zeros(len(self._graph.vertices), bool)
        asleep[sleeping] = True
        for rule in self._acting(faults.Sleep):
            asleep[rule.asleep(round)] = True
        return asleep

    def take_late(self, positions: list[int]) -> list[Late]:
        """Remove the messages on their way to these vertices."""
        leaving = np.isin(self._graph.owners, positions)
        waiting = [message for messages in self.late.values() for message in messages]
        self.late.clear()
        self.expect([message for message in waiting if not leaving[message.slot]])
        return [message for message in waiting if leaving[message.slot]]

    def expect(self, messages: list[Late]) -> None:
        for message in messages:
            self.late[message.due].append(message)

    def decide(self, round: int, output: Output, incoming: Sequence[bytes]) -> Mail:
        if round >= self._next_change:
            self._find_acting(round)
        if not (self._acting_now or self._always or self._any_void or self.late or output.sleeping):
            self._size = self._counts.all_delivered(incoming)
            if self._record != "none":
                self._sent = len(incoming) - incoming.count(b"")
            return Mail(round, incoming, self._size, {})

        self._round, self._payloads, self._sent, self._size = round, list(incoming), 0, 0
        if self._to_crashed:
            self._lose_to_crashed(output.outbox)
        sizes = sizes_of(incoming) * ~self._void
        self._count_sent(sizes)
        alive = sizes > 0

        deaf = self._deaf(output.sleeping)
        for cause, vertices in deaf.items():
            self._drop(alive, np.flatnonzero(vertices[self._graph.owners]), cause)
        for kind in _LOSSES:
            for rule in self._acting(kind):
                self._drop(alive, rule.strikes(round), rule.name)
        for rule in self._acting(faults.Tamper):
            self._tamper(alive, rule)
        self._duplicate(alive)
        if self._acting(faults.Delay):
            slots = np.flatnonzero(alive)
            lateness = self._lateness(slots, copy=0)
            delayed = slots[lateness > 0]
            self._post(delayed, lateness[lateness > 0])
            alive[delayed] = False

        self._counts.add("delivered", None, alive)
        if self._record == "all":
            self._note(np.flatnonzero(alive), "delivered")
        payloads = self._payloads
        for slot in np.flatnonzero(~alive).tolist():
            payloads[slot] = b""
        self.heard = sizes_of(payloads)
        return Mail(round, payloads, int(self.heard.sum()), self._arrivals(deaf))

    def _find_acting(self, round: int) -> None:
        self._acting_now, self._next_change = {}, inf
        for rule in self._rules:
            if rule.last < round:
                rule.expire()
            elif rule.first > round:
                self._next_change = min(self._next_change, rule.first)
            else:
                self._acting_now.setdefault(type(rule.fault), []).append(rule)
                self._next_change = min(self._next_change, rule.last + 1)
        self._rules = [rule for rule in self._rules if rule.last >= round]
        self._delay_spans = np.array(
            [rule.incoming[[0, -1]] for rule in self._acting(faults.Delay)], np.int64
        ).reshape(-1, 2)

    def _acting(self, kind: type[faults.Fault]) -> Sequence[HostRule]:
        return self._acting_now.get(kind, ())

    def _count_sent(self, sizes: Numbers, outgoing: bool = False) -> None:
        self._counts.add("sent", None, sizes > 0, outgoing=outgoing)
        self._counts.add("bytes", None, sizes, outgoing=outgoing)
        self._sent += int(np.count_nonzero(sizes))
        self._size += int(sizes.sum())

    def _lose_to_crashed(self, outbox: list[bytes]) -> None:
        sizes = np.zeros(len(outbox), np.int64)
        for cause, facing in self._to_crashed.items():
            if slots := [slot for slot in facing.tolist() if outbox[slot]]:
                lost = [outbox[slot] for slot in slots]
                sizes[slots] = sizes_of(lost)
                self._counts.add("dropped", np.array(slots), cause=cause, outgoing=True)
                if self._record != "none":
                    self._note_batch(slots, self._round, "dropped", cause, lost, outgoing=True)
        self._count_sent(sizes, outgoing=True)

    def _deaf(self, sleeping: list[int]) -> dict[str, Mask]:
        """The vertices that are not listening, by cause."""
        deaf = {"returned": self._returned} if self._returned.any() else {}
        if sleeping:
            deaf["asleep"] = np.zeros_like(self._returned)
            deaf["asleep"][sleeping] = True
        return deaf

    def _drop(self, alive: Mask, struck: Numbers, cause: str) -> None:
        lost = struck[alive[struck]]
        alive[lost] = False
        self._befall(lost, "dropped", cause)

    def _tamper(self, alive: Mask, rule: HostRule) -> None:
        graph, payloads = self._graph, self._payloads
        dropped, replacements = [], {}
        for slot in rule.incoming[alive[rule.incoming]].tolist():
            ends = graph.neighbor_labels.item(slot), graph.labels.item(graph.owners[slot])
            try:
                message = rule.fault.fn(*ends, self._round, decode(payloads[slot]))
                if message is faults.DROP:
                    dropped.append(slot)
                elif (payload := encode(message)) != payloads[slot]:
                    replacements[slot] = payload
            except Exception as error:
                raise TamperFailed(rule.name, graph.vertices.item(graph.owners[slot])) from error
        self._drop(alive, np.array(dropped, np.int64), rule.name)
        self._befall(np.array(list(replacements), np.int64), "tampered", rule.name)
        for slot, payload in replacements.items():
            payloads[slot] = payload

    def _duplicate(self, alive: Mask) -> None:
        for rule in self._acting(faults.Duplicate):
            struck = rule.strikes(self._round)
            copies = struck[alive[struck]]
            self._befall(copies, "duplicated", rule.name)
            self._post(copies, self._lateness(copies, copy=1 + rule.stream % 2**20))

    def _lateness(self, slots: Numbers, copy: int) -> Numbers:
        """By how many rounds the message at each of these slots is delayed. Delays add up."""
        lateness, rules = np.zeros(len(slots), np.int64), self._acting(faults.Delay)
        if not (rules and len(slots)):
            return lateness
        firsts, lasts = self._delay_spans.T
        for at in np.flatnonzero((firsts <= slots[-1]) & (lasts >= slots[0])).tolist():
            struck = rules[at].strikes(self._round, copy)
            struck = struck[among(struck, slots)]
            lateness[slots.searchsorted(struck)] += rules[at].fault.by
            self._befall(struck, "delayed", rules[at].name)
        return lateness

    def _post(self, slots: Numbers, lateness: Numbers) -> None:
        round = self._round
        for slot, by in zip(slots.tolist(), lateness.tolist(), strict=True):
            self.late[round + by].append(Late(round + by, slot, round, self._payloads[slot]))

    def _arrivals(self, deaf: dict[str, Mask]) -> dict[int, list[Late]]:
        """Deliver the delayed and repeated messages that are due, by vertex."""
        arrivals: defaultdict[int, list[Late]] = defaultdict(list)
        if not (due := self.late.pop(self._round, ())):
            return arrivals
        dozing: dict[int, str] = {}  # with the first fault that has switched each off
        for rule in reversed(self._acting(faults.Sleep)):
            dozing |= dict.fromkeys(rule.asleep(self._round).tolist(), rule.name)
        fates: defaultdict[tuple[str, str], Counter[int]] = defaultdict(Counter)
        for message in due:
            _, slot, sent_round, payload = message
            owner = self._graph.owners.item(slot)
            cause = next((c for c, mask in deaf.items() if mask[owner]), dozing.get(owner, ""))
            fate = "dropped" if cause else "delivered"
            fates[fate, cause][slot] += 1
            if self._record == "all" or (cause and self._record == "lost"):
                self._note_batch([slot], sent_round, fate, cause, [payload])
            if not cause:
                arrivals[owner].append(message)
                self.heard[slot] += len(payload)
        for (fate, cause), counts in fates.items():
            self._counts.add(fate, np.array(list(counts)), list(counts.values()), cause)
        return arrivals

    def _befall(self, slots: Numbers, fate: str, cause: str) -> None:
        """Count and record what a fault did to the messages at these slots."""
        if len(slots):
            self._counts.add(fate, slots, cause=cause)
            self._note(slots, fate, cause)

    def _note(self, struck: Numbers, fate: str, cause: str = "") -> None:
        if self._record != "none" and (slots := struck.tolist()):
            self._note_batch(slots, self._round, fate, cause, [self._payloads[s] for s in slots])

    def _note_batch(
        self,
        slots: list[int],
        sent_round: int,
        fate: str,
        cause: str,
        payloads: list[bytes],
        outgoing: bool = False,
    ) -> None:
        graph = self._graph
        others, own = graph.neighbors[slots].tolist(), graph.vertices[graph.owners[slots]].tolist()
        senders, receivers = (own, others) if outgoing else (others, own)
        kept = payloads if self._record == "all" else [b""] * len(slots)
        self._fates.append(FateBatch(senders, receivers, sent_round, fate, cause, kept))
