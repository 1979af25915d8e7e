"""The redraws of a colour class with a lane for each vertex, where there are few chains.

They draw what the kernels with a lane for each chain draw. A row is one word here.
"""

from typing import Any

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    A_BLOCK,
    REDRAW,
    REJECTION,
    hash32_by_vertex,
    key_of,
    law_of,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import INT, VOID, helper, routine
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    cast,
    chains_of,
    count_bits,
    flags_of,
    gather,
    gather_listed,
    load,
    lowest_bit,
    record_at,
    store,
    where,
    word_of,
)
from vicinal.nodes.samplers.kernels.odds import draws_one
from vicinal.nodes.samplers.kernels.redraws import redraw
from vicinal.nodes.samplers.kernels.rejection import TRIES, try_once
from vicinal.nodes.samplers.packing import GROUP
from vicinal.nodes.samplers.records import STRIP


@helper
def _hashes(block: Any, number: Any, chain: Any, round: Any, purpose: Any) -> Any:
    secrets = load(block.strip_secrets + 8 * GROUP * number, u64, chains_of(0))
    return hash32_by_vertex(secrets + key_of(0, round, purpose), chain)


@helper
def _port(block: Any, number: Any, port: Any, byte: Any, bit: Any) -> Any:
    """A byte of each neighbour's row; `odds` at one bit of it; and which vertices have the port."""
    lanes, slots = chains_of(0), GROUP * (record_at(block.strips, number, STRIP).first_port + port)
    heard = gather_listed(block.values + byte, block.strip_rows + 4 * slots, 8, u8, lanes)
    ones, address = (heard & bit) != 0, block.strip_odds + 16 * slots
    if block.strip_odds:
        odds = where(ones, load(address + 8 * GROUP, f64, lanes), load(address, f64, lanes))
    else:
        odds = gather(block.odds, f64, ones)
    return heard, odds, load(block.strip_degrees + 4 * GROUP * number, u32, lanes) >= port + 1


@helper
def _put(block: Any, strip: Any, chain: Any, values: Any, chosen: Any) -> None:
    address, shift = block.values + 8 * strip.row, chain * block.width
    words = load(address, u64, values)
    new = words & ~((1 << block.width) - 1 << shift) | cast(values, u64) << shift
    store(address, where(flags_of(chosen, values), new, words))


@helper
def _by_odds(block: Any, number: Any, chain: Any, free: Any, round: Any) -> None:
    strip = record_at(block.strips, number, STRIP)
    odds = load(block.strip_law_odds + 8 * GROUP * number, f64, chains_of(0))
    for port in range(strip.ports):
        _, factors, exists = _port(block, number, port, 0, 1 << chain)
        odds = where(exists, odds * factors, odds)
    ones = draws_one(odds, _hashes(block, number, chain, round, REDRAW))
    _put(block, strip, chain, ones, free & word_of(odds == odds))


@helper
def _neighbor(block: Any, place: Any, port: Any) -> Any:
    heard, ratio, exists = _port(block, place[0], port, place[1], 0)
    repulsion, attraction = (
        where(exists & (ratio < 1), ratio, 1.0),
        where(exists & (ratio >= 1), ratio, 1.0),
    )
    return cast(heard, u16), cast(repulsion, f32), attraction


@helper
def _by_rejection(block: Any, number: Any, chain: Any, waiting: Any, round: Any) -> None:
    """All vertices have one law."""
    strip, law, tried = (
        record_at(block.strips, number, STRIP),
        law_of(block, vertex_at(block, 0)),
        0,
    )
    while tried < TRIES and count_bits(waiting) > 1:
        purpose, tried = REJECTION + 2 * tried, tried + 1
        hashes = (
            _hashes(block, number, chain, round, purpose),
            _hashes(block, number, chain, round, purpose + 1),
        )
        values, accepted = try_once(
            block, law, strip.ports, strip.attracts, _neighbor, (number, chain), hashes
        )
        _put(block, strip, chain, values, waiting & accepted)
        waiting &= ~accepted
    while waiting:  # these fail the same tries again, and go on
        redraw(block, strip.row + lowest_bit(waiting), block.values, 0, 1 << chain, round)
        waiting &= waiting - 1


@routine(VOID, A_BLOCK, INT, INT)
def redraw_strips(block: Any, turn: Any, round: Any) -> None:
    turns = array_at(block.strip_turns, i64)
    for number in range(turns[turn], turns[turn + 1]):
        strip = record_at(block.strips, number, STRIP)
        free = strip.filled & word_of(load(block.held + strip.row, u8, chains_of(0)) == 0)
        for chain in range(block.chains):
            if block.all_by_odds:
                _by_odds(block, number, chain, free, round)
            else:
                _by_rejection(block, number, chain, free, round)
