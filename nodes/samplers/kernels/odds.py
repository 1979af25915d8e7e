"""Redraws where every vertex has two values, so that only their odds matter."""

from typing import Any

import numpy as np
from numpy import float64 as f64

from vicinal.nodes.samplers.kernels.basics import (
    REDRAW,
    SCALE,
    factor_at,
    get_bits,
    hash32,
    key_of,
    law_of,
    member_at,
    put_bits,
    scaled,
    slot_at,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import helper
from vicinal.nodes.samplers.kernels.lanes import (
    filled,
    flags_of,
    gather,
    where,
    word_of,
)


@helper
def odds_of(block: Any, own: Any, heard: Any, chains: Any) -> Any:
    """The conditional's weight of 0 over that of 1; NaN if both are ruled out."""
    odds = filled(law_of(block, own).odds, f64, chains)
    for port in range(own.degree):
        slot = slot_at(block, own, port)
        odds *= gather(block.odds + 16 * slot.table, f64, get_bits(block, heard, slot.row, chains))
    for number in range(own.factor_count):
        clause, matched = factor_at(block, own, number), -1
        for axis in range(clause.member_count):
            member = member_at(block, clause, axis)
            if member.port >= 0:
                bits = get_bits(block, heard, slot_at(block, own, member.port).row, chains)
                matched &= word_of(bits) ^ (member.last - 1)
        forbids_one = member_at(block, clause, clause.own_axis).last
        odds = where(flags_of(matched, chains), odds * (np.inf if forbids_one else 0.0), odds)
    return odds


@helper
def draws_one(odds: Any, hashes: Any) -> Any:
    return scaled(hashes, f64) * (odds + 1) < SCALE


@helper
def by_odds(
    block: Any, row: Any, plane: Any, heard: Any, chains: Any, chosen: Any, round: Any
) -> None:
    own = vertex_at(block, row)
    odds = odds_of(block, own, heard, chains)
    ones = draws_one(odds, hash32(block, key_of(own.secret, round, REDRAW), chains))
    put_bits(block, plane, row, chains, ones, chosen & word_of(odds == odds))
