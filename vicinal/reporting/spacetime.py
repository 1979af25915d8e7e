"""The part of a trace that the space-time diagram draws."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from vicinal.orchestrator.traces.round_format import NONE, Fates
from vicinal.orchestrator.traces.trace import Trace, round_span
from vicinal.reporting.layers import shown
from vicinal.topologies.graph import Topology
from vicinal.transport.codec import decode

MOST_MESSAGES = 100_000
LANES = 20


def spacetime_data(trace: Trace, sent: int, centre: int, rounds: Any) -> dict[str, Any]:
    """All of a small trace. Of a large one, the start, or the end if the run failed."""
    first, last = round_span(rounds)
    lanes = None if sent <= MOST_MESSAGES else _nearest(trace.topology, centre)
    keep_end = trace.status == "failed" and rounds is None
    kept: deque[list[list[Any]]] = deque()
    count = 0
    if keep_end:  # each round counts as a message
        first = max(first, trace.rounds - MOST_MESSAGES - 2)
    for round, read in enumerate(_every_round(trace, first), first):
        if round > last or (count > MOST_MESSAGES and not keep_end):
            break
        fates = read()
        positions: Any = range(len(fates.senders))
        if lanes:
            inside = np.isin(fates.senders, lanes) & np.isin(fates.receivers, lanes)
            positions = np.flatnonzero(inside).tolist()
        rows = list(map(fates.row, positions))
        texts = {p: str(shown(decode(p))) for p in {row.payload for row in rows}}
        kept.append([[*row[:3], (row.fate, row.cause), texts[row.payload]] for row in rows])
        count += len(rows) + 1
        while keep_end and count - len(kept[0]) > MOST_MESSAGES + 1:
            count -= len(kept.popleft()) + 1
            first += 1
    kinds: dict[tuple[str, str], int] = {}
    for row in (row for rows in kept for row in rows):
        row[3] = kinds.setdefault(row[3], len(kinds))
    return {
        "first": first,
        "rounds": list(kept),  # rows of sender, receiver, round sent, kind, text
        "kinds": list(kinds),
        "centre": centre,
        "only": lanes,
        "lanes": LANES,
    }


def _every_round(trace: Trace, first: int) -> Iterator[Callable[[], Fates]]:
    for round, read in trace.walk(first):
        yield from repeat(Fates, round.number - first)
        if round.exchange != NONE:
            yield read
        first = round.number + 1


def _nearest(topology: Topology, centre: int) -> list[int]:
    found = [centre]
    for vertex in found:
        found += [u for u in topology.neighbors(vertex)[: 2 * LANES].tolist() if u not in found]
        if len(found) >= LANES:
            break
    return found[:LANES]
