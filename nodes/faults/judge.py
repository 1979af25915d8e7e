"""Decides what becomes of each message. No I/O happens here.

Every frame crosses the wire, and the receiver's host judges it after the barrier, from the seed
alone. So nobody guesses by a timeout, and a run's faults are the same wherever its vertices live.
A message to a crashed vertex is counted by the sender's host, as the receiver's may be dead.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vicinal import faults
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
        self._returned = np.zeros(len(graph.vertices), bool)
        # Whether every round has to be judged message by message.
        self._always = settings.record == "all" or settings.energy is not None
        self._fates: list[FateBatch] = []
        self._sent = self._size = 0
        self._to_crashed: dict[str, Mask] = {}
        self._void = np.zeros(len(graph.neighbors), bool)  # slots with a crashed end
        self._any_void = False
        self._round = 0
        self._payloads: list[bytes] = []

    def set_rules(self, rules: list[HostRule]) -> None:
        self._rules = rules

    def set_returned(self, positions: list[int]) -> None:
        self._returned[positions] = self._always = True

    def set_down(self, down: dict[str, Numbers]) -> None:
        graph = self._graph
        masks = {cause: np.isin(graph.neighbors, vertices) for cause, vertices in down.items()}
        self._to_crashed = {cause: mask for cause, mask in masks.items() if mask.any()}
        self._void[:] = False
        for cause, vertices in down.items():
            self._void |= masks[cause] | np.isin(graph.vertices, vertices)[graph.owners]
        self._any_void = bool(self._void.any())

    def take_fates(self) -> Report:
        """What a recording needs of the last round."""
        fates, self._fates = self._fates, []
        return {"fates": fates, "sent": self._sent, "size": self._size}

    def asleep(self, round: int, sleeping: list[int]) -> Mask:
        """The vertices whose radio is off, by choice or by a fault."""
        asleep = np.zeros(len(self._graph.vertices), bool)
        asleep[sleeping] = True
        for rule in self._acting(faults.Sleep, round):
            asleep |= rule.asleep(round)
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
        acting = self._rules and any(rule.active(round) for rule in self._rules)
        if not (acting or self._always or self._any_void or self.late or output.sleeping):
            self._size = self._counts.all_delivered(incoming)
            if self._record != "none":
                self._sent = len(incoming) - incoming.count(b"")
            return Mail(round, incoming, self._size, {})

        self._round, self._payloads, self._sent, self._size = round, list(incoming), 0, 0
        self._lose_to_crashed(output.outbox)
        sizes = sizes_of(incoming) * ~self._void
        self._count_sent(sizes)
        alive = sizes > 0

        deaf = self._deaf(output.sleeping)
        for cause, mask in deaf.items():
            self._drop(alive, mask, cause)
        for kind in _LOSSES:
            for rule in self._acting(kind, round):
                self._drop(alive, rule.strikes(round), rule.name)
        for rule in self._acting(faults.Tamper, round):
            self._tamper(alive, rule)
        self._duplicate(alive)
        self._delay(alive, copy=0)

        self._counts.add("delivered", alive)
        if self._record == "all":
            self._note(alive, "delivered")
        payloads = self._payloads
        for slot in np.flatnonzero(~alive).tolist():
            payloads[slot] = b""
        self.heard = sizes_of(payloads)
        return Mail(round, payloads, int(self.heard.sum()), self._arrivals(deaf))

    def _acting(self, kind: type[faults.Fault], round: int) -> list[HostRule]:
        return [rule for rule in self._rules if type(rule.fault) is kind and rule.active(round)]

    def _count_sent(self, sizes: Numbers, outgoing: bool = False) -> None:
        self._counts.add("sent", sizes > 0, outgoing=outgoing)
        self._counts.add("bytes", sizes, outgoing=outgoing)
        self._sent += int(np.count_nonzero(sizes))
        self._size += int(sizes.sum())

    def _lose_to_crashed(self, outbox: list[bytes]) -> None:
        for cause, mask in self._to_crashed.items():
            sizes = sizes_of(outbox) * mask
            self._count_sent(sizes, outgoing=True)
            self._counts.add("dropped", sizes > 0, cause, outgoing=True)
            if self._record != "none" and (slots := np.flatnonzero(sizes).tolist()):
                lost = [outbox[slot] for slot in slots]
                self._note_batch(slots, self._round, "dropped", cause, lost, outgoing=True)

    def _deaf(self, sleeping: list[int]) -> dict[str, Mask]:
        """The slots whose vertex is not listening, by cause."""
        owners = self._graph.owners
        deaf = {"returned": self._returned[owners]} if self._returned.any() else {}
        if sleeping:
            deaf["asleep"] = np.isin(owners, sleeping)
        return deaf

    def _drop(self, alive: Mask, struck: Mask, cause: str) -> None:
        lost = alive & struck
        alive ^= lost
        self._counts.add("dropped", lost, cause)
        self._note(lost, "dropped", cause)

    def _tamper(self, alive: Mask, rule: HostRule) -> None:
        graph, payloads = self._graph, self._payloads
        dropped, changed = np.zeros_like(alive), np.zeros_like(alive)
        replacements = {}
        for slot in np.flatnonzero(alive & rule.incoming).tolist():
            ends = graph.neighbor_labels.item(slot), graph.labels.item(graph.owners[slot])
            try:
                message = rule.fault.fn(*ends, self._round, decode(payloads[slot]))
                if message is faults.DROP:
                    dropped[slot] = True
                elif (payload := encode(message)) != payloads[slot]:
                    changed[slot], replacements[slot] = True, payload
            except Exception as error:
                raise TamperFailed(rule.name, graph.vertices.item(graph.owners[slot])) from error
        self._drop(alive, dropped, rule.name)
        self._counts.add("tampered", changed, rule.name)
        self._note(changed, "tampered", rule.name)
        for slot, payload in replacements.items():
            payloads[slot] = payload

    def _duplicate(self, alive: Mask) -> None:
        for rule in self._acting(faults.Duplicate, self._round):
            copies = alive & rule.strikes(self._round)
            self._counts.add("duplicated", copies, rule.name)
            self._note(copies, "duplicated", rule.name)
            self._delay(copies, copy=1 + rule.stream % 2**20)
            self._post(copies, np.zeros(len(copies), int))

    def _delay(self, alive: Mask, copy: int) -> None:
        """Take the delayed messages out of `alive`. Several delays add up."""
        rules = self._acting(faults.Delay, self._round)
        if not rules:
            return
        lateness = np.zeros(len(alive), np.int64)
        for rule in rules:
            struck = alive & rule.strikes(self._round, copy)
            lateness += struck * rule.fault.by
            self._counts.add("delayed", struck, rule.name)
            self._note(struck, "delayed", rule.name)
        self._post(lateness > 0, lateness)
        alive &= lateness == 0

    def _post(self, mask: Mask, lateness: Numbers) -> None:
        slots, round = np.flatnonzero(mask), self._round
        for slot, by in zip(slots.tolist(), lateness[slots].tolist(), strict=True):
            self.late[round + by].append(Late(round + by, slot, round, self._payloads[slot]))

    def _arrivals(self, deaf: dict[str, Mask]) -> dict[int, list[Late]]:
        """Deliver the delayed and repeated messages that are due, by vertex."""
        arrivals: defaultdict[int, list[Late]] = defaultdict(list)
        due = self.late.pop(self._round, ())
        owners = self._graph.owners
        for rule in self._acting(faults.Sleep, self._round) if due else ():
            deaf[rule.name] = rule.asleep(self._round)[owners]
        for message in due:
            _, slot, sent_round, payload = message
            cause = next((cause for cause, mask in deaf.items() if mask[slot]), "")
            fate = "dropped" if cause else "delivered"
            self._counts.add_one(fate, slot, cause)
            if self._record == "all" or (cause and self._record == "lost"):
                self._note_batch([slot], sent_round, fate, cause, [payload])
            if not cause:
                arrivals[owners.item(slot)].append(message)
                self.heard[slot] += len(payload)
        return arrivals

    def _note(self, mask: Mask, fate: str, cause: str = "") -> None:
        if self._record != "none" and (slots := np.flatnonzero(mask).tolist()):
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
