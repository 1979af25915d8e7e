"""The fate of each message, decided with no socket: one host holds all of path:3."""

import numpy as np
import pytest

from vicinal.nodes.context import Output
from vicinal.nodes.faults import lookahead
from vicinal.nodes.faults.counts import Counts
from vicinal.nodes.faults.judge import Judge
from vicinal.nodes.faults.rules import HostRule
from vicinal.nodes.protocol import FateBatch
from vicinal.orchestrator.deploy.host_graphs import Dealer
from vicinal.orchestrator.deploy.placement import Placement
from vicinal.orchestrator.rounds.fault_plan import FaultPlan
from vicinal.orchestrator.spec import RunSpec
from vicinal.transport.codec import encode


class Path3:
    """Its slots are 0←1, 1←0, 1←2 and 2←1."""

    def __init__(self, *faults, **options):
        spec = RunSpec("path:3", "flood", {"seed": 1, **options})
        placement = Placement(spec.topology, "task", "trunk", True, np.zeros(3, np.int32))
        dealer = Dealer(placement, spec)
        plan = FaultPlan(spec.topology, dealer.keys, 1, can_stall=False)
        for fault in faults:
            plan.add(fault, 0)
        graph, self.counts = dealer.graph_of(0), Counts(4)
        self.judge = Judge(graph, dealer.settings, self.counts)
        self.judge.set_rules([HostRule(rule, graph) for rule in plan.rules])

    def middle_hears(self, round, sleeping=()):
        """Every vertex sends the round's number."""
        payloads = [encode(round)] * 4
        mail = self.judge.decide(round, Output(payloads, list(sleeping)), payloads)
        return mail.inbox(1, (0, 2), slice(1, 3)).deliveries

    def dropped(self):
        rows = self.counts.take()["counts"]
        return {
            r.cause: r.counts.tolist() for r in rows if r.counter == "dropped" and any(r.counts)
        }


def test_a_fault_acts_on_its_links_and_rounds_only():
    host = Path3("drop:p=1,from=0,rounds=1")
    assert [len(host.middle_hears(round)) for round in range(3)] == [2, 1, 2]
    assert host.dropped() == {"drop:p=1,from=0,rounds=1": [0, 1, 0, 0]}


def test_a_partition_comes_before_a_drop_in_whatever_order_they_are_given():
    host = Path3("drop:p=1", "partition:nodes=0")
    assert host.middle_hears(0) == []
    assert host.dropped() == {"partition:nodes=0": [1, 1, 0, 0], "drop:p=1": [0, 0, 1, 1]}


def test_a_late_message_arrives_when_due_unless_its_receiver_sleeps():
    host = Path3("delay:p=1,by=2,from=2,rounds=0..1")
    assert [host.middle_hears(round) for round in (0, 1)] == [[(0, 0, 0)], [(0, 1, 1)]]
    assert host.middle_hears(2) == [(0, 2, 2), (2, 0, 0), (2, 2, 2)]
    assert host.middle_hears(3, sleeping=[1]) == []
    assert host.dropped() == {"asleep": [0, 1, 2, 0]}


def test_a_message_to_a_crashed_vertex_is_recorded_from_its_senders_side():
    host = Path3(out="unused")
    host.judge.set_down({"crash": np.array([2])})
    assert host.middle_hears(0) == [(0, 0, 0)]
    assert host.judge.take_fates()["fates"] == [FateBatch([1], [2], 0, "dropped", "crash", [b""])]


@pytest.mark.parametrize(
    "fault",
    ["drop:p=0.4", "sleep:p=0.3", *(f"drop:p=0.5,burst={length}" for length in (1, 4, 300))],
)
def test_drawing_ahead_and_jumping_change_no_fate(fault, monkeypatch):
    rounds = [*range(100), *range(103, 400, 7), 1000, 1001, *range(2500, 2530)]
    jumping = Path3(fault)
    heard = [jumping.middle_hears(round) for round in rounds]
    monkeypatch.setattr(lookahead, "_MOST_ROUNDS", 1)
    steady = Path3(fault)
    each = [steady.middle_hears(round) for round in range(rounds[-1] + 1)]
    assert heard == [each[round] for round in rounds]
    assert len({tuple(sender for sender, _, _ in deliveries) for deliveries in each}) > 1


def test_an_inbox_has_the_last_sent_and_shares_it_with_its_deliveries():
    host = Path3("delay:p=1,by=2,rounds=0", "delay:p=1,rounds=1", "drop:p=1,from=0,rounds=2")
    for round in range(3):
        payloads = [encode([round])] * 4
        mail = host.judge.decide(round, Output(payloads), payloads)
    inbox = mail.inbox(1, (0, 2), slice(1, 3))
    assert list(inbox.items()) == [(0, [1]), (2, [2])]
    inbox.pop(0).append("seen")
    assert inbox.deliveries == [(0, 0, [0]), (0, 1, [1, "seen"]), *((2, k, [k]) for k in range(3))]
