"""Redraws for diagonal tables, in time that does not grow with the number of values.

A value is proposed from the vertex's weights plus whatever attracting neighbours add to theirs, and
repelling neighbours may reject it.
"""

from typing import Any

from numpy import float32 as f32
from numpy import float64 as f64

from vicinal.nodes.samplers.kernels.basics import (
    REJECTION,
    SCALE,
    at_most,
    draw_weighted,
    get,
    hash32,
    key_of,
    law_of,
    put,
    scaled,
    slot_at,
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
def _added(block: Any, law: Any, neighbor: Any, place: Any, port: Any) -> Any:
    """A neighbour's value, and the weight that it adds to it after those before it have."""
    held, _, attraction = neighbor(block, place, port)
    if law.even and law.allowed == law.q:
        added = filled(1 / law.q, f64, held)
    else:
        added = gather(block.chances + 8 * law.start, f64, at_most(held, law.q - 1))
    added = where(held <= law.q - 1, added * (attraction - 1), 0.0)
    for before in range(port):
        other, _, attraction = neighbor(block, place, before)
        added = where(other == held, added * attraction, added)
    return held, added


@helper
def try_once(
    block: Any, law: Any, degree: Any, attracts: Any, neighbor: Any, place: Any, hashes: Any
) -> Any:
    """Gives the proposals, and the lanes that accept theirs.

    `neighbor(block, place, port)` gives its values, and its table's ratio of equal values to
    different ones in two parts: the one that is at most 1, and the one that is at least 1.
    """
    points = scaled(hashes[0], f64) * (1 / SCALE)
    if attracts:
        total = reached = filled(1.0, f64, points)
        for port in range(degree):
            total += _added(block, law, neighbor, place, port)[1]
        points *= total
        values = draw_weighted(block, law, where(points < 1, points, 0.0))
        for port in range(degree):
            held, added = _added(block, law, neighbor, place, port)
            values = where(reached <= points, held, values)
            reached += added
    else:
        values = draw_weighted(block, law, points)
    chances = filled(SCALE, f32, points)
    for port in range(degree):
        held, repulsion, _ = neighbor(block, place, port)
        chances = where(held == values, chances * repulsion, chances)
    return values, word_of(scaled(hashes[1], f32) < chances)


@helper
def _neighbor(block: Any, place: Any, port: Any) -> Any:
    own, heard, chains = place
    slot = slot_at(block, own, port)
    ratio = array_at(block.odds, f64)[2 * slot.table]
    parts = filled(min(ratio, 1.0), f32, chains), filled(max(ratio, 1.0), f64, chains)
    return get(block, heard, slot.row, chains), parts[0], parts[1]


@helper
def by_rejection(
    block: Any, row: Any, heard: Any, chains: Any, waiting: Any, round: Any, tried: Any, few: Any
) -> Any:
    """Goes on until only a few chains wait, or too long. Gives them, and the tries so far."""
    own = vertex_at(block, row)
    while tried < TRIES and count_bits(waiting) > few:
        purpose, tried = REJECTION + 2 * tried, tried + 1
        hashes = (
            hash32(block, key_of(own.secret, round, purpose), chains),
            hash32(block, key_of(own.secret, round, purpose + 1), chains),
        )
        values, accepted = try_once(
            block,
            law_of(block, own),
            own.degree,
            own.attracts,
            _neighbor,
            (own, heard, chains),
            hashes,
        )
        put(block, block.values, row, chains, values, waiting & accepted)
        waiting &= ~accepted
    return waiting, tried
