"""The barrier's state, fed with bytes and times by hand."""

from vicinal.nodes.protocol import Emit, Printed, pack_report
from vicinal.orchestrator.rounds.barrier import Barrier
from vicinal.transport.frames import EMPTY, frame


def asking(hosts, stalls=None):
    barrier = Barrier()
    barrier.begin(100, 60, stalls or {})
    barrier.awaited.update(dict.fromkeys(hosts))
    return barrier


def test_it_opens_when_every_host_has_answered_or_died():
    barrier = asking([0, 1, 2])
    assert barrier.feed(1, EMPTY) == []
    barrier.forget(2)
    assert (barrier.is_open, list(barrier.awaited), barrier.quiet) == (False, [0], True)
    barrier.feed(0, EMPTY)
    assert barrier.is_open


def test_an_aside_is_no_answer_however_the_bytes_are_split():
    aside, answer = {"printed": [Printed(3, "stdout", "hi")]}, {"events": [Emit(3, 0, b"\x80")]}
    data = frame(pack_report(aside, answers=False)) + frame(pack_report(answer, answers=True))
    for cut in range(1, len(data)):
        barrier = asking([0])
        reports = barrier.feed(0, data[:cut])
        assert not barrier.is_open
        reports += barrier.feed(0, data[cut:])
        assert barrier.is_open and reports == [aside, answer]
        assert reports[1]["events"][0].vertex == 3


def test_zeros_inside_a_report_are_not_an_empty_answer():
    data = frame(pack_report({"results": [bytes(12)]}, answers=True))
    barrier = asking([0])
    barrier.feed(0, data[:-8])
    barrier.feed(0, data[-8:-4])
    assert not barrier.is_open
    assert barrier.feed(0, data[-4:]) == [{"results": [bytes(12)]}]


def test_stalled_hosts_go_on_in_turn_and_hold_the_barrier_until_then():
    barrier = asking([], stalls={0: 2, 1: 1})
    assert (barrier.next_event, barrier.take_resumed(100.5)) == (101, [])
    assert (barrier.take_resumed(101), barrier.is_open) == ([1], False)
    assert (barrier.take_resumed(105), barrier.is_open, barrier.next_event) == ([0], True, 160)


def test_a_failure_shortens_the_deadline_and_never_extends_it():
    barrier = asking([0])
    barrier.give_up_soon(110)
    barrier.give_up_soon(110.5)
    assert barrier.deadline == 111


def test_only_time_that_the_launcher_saw_pass_counts():
    barrier = asking([0])
    assert not barrier.is_overdue(5000)
    overdue = [barrier.is_overdue(5000 + tenths / 10) for tenths in range(700)]
    assert overdue.index(True) == 595
