"""Redraws for diagonal tables, in time that does not grow with the number of values.

A value is proposed from the vertex's weights plus whatever attracting neighbours add to theirs, and
repelling neighbours may reject it.
"""

from typing import Any

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import uint16 as u16

from vicinal.nodes.samplers.kernels.basics import (
    REJECTION,
    at_most,
    draw_weighted,
    get,
    key_of,
    law_of,
    put,
    slot_at,
    uniforms,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import helper
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    count_bits,
    filled,
    gather,
    where,
    word_of,
)

TRIES = 16


@helper
def _ratio(block: Any, slot: Any) -> Any:
    """Of a diagonal table's entries: equal values over different ones."""
    return array_at(block.odds, f64)[2 * slot.table]


@helper
def _added(block: Any, own: Any, port: Any, heard: Any, chains: Any) -> Any:
    """A neighbour's value, and the weight that it adds to it after those before it have."""
    law, slot = law_of(block, own), slot_at(block, own, port)
    held, ratio = get(block, heard, slot.row, chains), _ratio(block, slot)
    if law.even and law.allowed == law.q:
        added = filled(1 / law.q, f64, chains)
    else:
        added = gather(block.chances + 8 * law.start, f64, at_most(held, law.q - 1))
    added = where(held <= law.q - 1, added * max(ratio - 1, 0.0), 0.0)
    for before in range(port if ratio > 1 else 0):
        other = slot_at(block, own, before)
        same = get(block, heard, other.row, chains) == held
        added = where(same, added * max(_ratio(block, other), 1.0), added)
    return held, added


@helper
def _propose(block: Any, own: Any, heard: Any, chains: Any, key: Any) -> Any:
    points, values = uniforms(block, key, chains, f64), filled(0, u16, chains)
    if not own.attracts:
        return draw_weighted(block, law_of(block, own), points)
    total = reached = filled(1.0, f64, chains)
    for port in range(own.degree):
        total += _added(block, own, port, heard, chains)[1]
    points *= total
    values = draw_weighted(block, law_of(block, own), where(points < 1, points, 0.0))
    for port in range(own.degree):
        held, added = _added(block, own, port, heard, chains)
        values = where(reached <= points, held, values)
        reached += added
    return values


@helper
def by_rejection(
    block: Any, row: Any, heard: Any, chains: Any, waiting: Any, round: Any, tried: Any, few: Any
) -> Any:
    """Goes on until only a few chains wait, or too long. Gives them, and the tries so far."""
    own = vertex_at(block, row)
    while tried < TRIES and count_bits(waiting) > few:
        purpose, tried = REJECTION + 2 * tried, tried + 1
        values = _propose(block, own, heard, chains, key_of(own.secret, round, purpose))
        chances = filled(1.0, f32, chains)
        for port in range(own.degree):
            slot = slot_at(block, own, port)
            same = get(block, heard, slot.row, chains) == values
            chances = where(same, chances * min(_ratio(block, slot), 1.0), chances)
        accepted = word_of(
            uniforms(block, key_of(own.secret, round, purpose + 1), chains, f32) < chances
        )
        put(block, block.values, row, chains, values, waiting & accepted)
        waiting &= ~accepted
    return waiting, tried
