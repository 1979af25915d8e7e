"""Redraws where every vertex has two values, so that only their odds matter."""

from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint32 as u32
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    A_BLOCK,
    REDRAW,
    SCALE,
    factor_at,
    get_bits,
    hash32,
    hash32_by_vertex,
    key_of,
    law_of,
    member_at,
    put_bits,
    scaled,
    slot_at,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import INT, VOID, helper, routine
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    chains_of,
    filled,
    flags_of,
    gather,
    gather_listed,
    load,
    record_at,
    store,
    where,
    word_of,
)
from vicinal.nodes.samplers.packing import GROUP
from vicinal.nodes.samplers.records import STRIP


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
def _draws_one(odds: Any, hashes: Any) -> Any:
    return scaled(hashes, f64) * (odds + 1) < SCALE


@helper
def by_odds(
    block: Any, row: Any, plane: Any, heard: Any, chains: Any, chosen: Any, round: Any
) -> None:
    own = vertex_at(block, row)
    odds = odds_of(block, own, heard, chains)
    ones = _draws_one(odds, hash32(block, key_of(own.secret, round, REDRAW), chains))
    put_bits(block, plane, row, chains, ones, chosen & word_of(odds == odds))


@routine(VOID, A_BLOCK, INT, INT)
def by_strips(block: Any, turn: Any, round: Any) -> None:
    """`by_odds` for all vertices of a turn, with a lane for each vertex. A row is one word."""
    lanes, turns = chains_of(0), array_at(block.strip_turns, i64)
    for number in range(turns[turn], turns[turn + 1]):
        strip, first = record_at(block.strips, number, STRIP), GROUP * number
        keys = load(block.strip_secrets + 8 * first, u64, lanes) + key_of(0, round, REDRAW)
        free = flags_of(strip.filled, lanes) & (load(block.held + strip.row, u8, lanes) == 0)
        for chain in range(block.chains):
            odds = load(block.strip_law_odds + 8 * first, f64, lanes)
            for port in range(strip.ports):
                slots = GROUP * (strip.first_port + port)
                bytes_ = gather_listed(block.values, block.strip_rows + 4 * slots, 8, u8, lanes)
                ones = (bytes_ & (1 << chain)) != 0
                if block.strip_odds:
                    by_value = block.strip_odds + 16 * slots
                    if_one = load(by_value + 8 * GROUP, f64, lanes)
                    factors = where(ones, if_one, load(by_value, f64, lanes))
                else:
                    factors = gather(block.odds, f64, ones)
                has_port = load(block.strip_degrees + 4 * first, u32, lanes) >= port + 1
                odds = where(has_port, odds * factors, odds)
            address = block.values + 8 * strip.row
            words = load(address, u64, lanes)
            ones = _draws_one(odds, hash32_by_vertex(keys, chain))
            drawn = where(ones, words | (1 << chain), words & ~(1 << chain))
            store(address, where(free & (odds == odds), drawn, words))
