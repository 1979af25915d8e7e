"""Proposals, and the shared coins of the edges and factors that may veto them.

A vertex's offer is its proposals, then a bit for each chain that says "active". All who share a
coin work its chance out in one order, and so reach the very same number.
"""

from typing import Any

from numpy import float64 as f64
from numpy import uint32 as u32
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    ACTIVATION,
    COIN,
    PROPOSAL,
    apart,
    at_most,
    draw_weighted,
    factor_at,
    get,
    get_bits,
    hash64,
    key_of,
    law_of,
    member_at,
    put,
    put_bits,
    slot_at,
    table_of,
    uniforms,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import helper
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    cast,
    count_bits,
    filled,
    first_of,
    flags_of,
    gather,
    where,
    word_of,
)


@helper
def _activity(block: Any) -> Any:
    return block.offers + 8 * block.words


@helper
def _passes(block: Any, plane: Any) -> Any:
    """The plane that notes in which chains all coins passed, for the values or for the twins."""
    return block.spare + plane - block.values


@helper
def propose(block: Any, row: Any, chains: Any, chosen: Any, round: Any) -> None:
    own, active = vertex_at(block, row), flags_of(-1, chains)
    if block.activation < 1:
        active = (
            uniforms(block, key_of(own.secret, round, ACTIVATION), chains, f64) < block.activation
        )
    points = uniforms(block, key_of(own.secret, round, PROPOSAL), chains, f64)
    put(block, block.offers, row, chains, draw_weighted(block, law_of(block, own), points), chosen)
    put_bits(block, _activity(block), row, chains, active, chosen)


@helper
def _read(block: Any, plane: Any, row: Any, chains: Any) -> Any:
    """A vertex's values, its proposals, and where it is active."""
    active = get_bits(block, _activity(block), row, chains)
    return get(block, plane, row, chains), get(block, block.offers, row, chains), active


@helper
def _entries(block: Any, table: Any, own: Any, other: Any, wanted: Any) -> Any:
    """Ã[own, other], or 1 where it is not wanted."""
    address = table.array + table.size
    if not table.array:
        entries = where(own == other, table.same, table.different)
    elif block.width == 1:
        rows = gather(address + table.stride, f64, own != 0), gather(address, f64, own != 0)
        entries = where(other != 0, *rows)
    else:
        columns = table.stride >> 3
        places = cast(at_most(other, table.last), u32) * columns + cast(own, u32)
        entries = gather(address, f64, places)
    return where(wanted, entries, 1.0)


@helper
def _edge_chances(block: Any, row: Any, slot: Any, plane: Any, chains: Any) -> Any:
    """Ã[X_u, σ_v] · Ã[σ_u, X_v] · Ã[σ_u, σ_v], less the factors of inactive ends."""
    x, s, a = _read(block, plane, row, chains)
    y, t, b = _read(block, plane, slot.row, chains)
    table = table_of(block, slot)
    chances = _entries(block, table, s, y, a) * _entries(block, table, x, t, b)
    return chances * _entries(block, table, s, t, a & b)


@helper
def _factor_chances(block: Any, row: Any, factor: Any, plane: Any, chains: Any) -> Any:
    """The product of f / max f over the ways to take some proposals in place of the values."""
    own, chances = vertex_at(block, row), filled(1.0, f64, chains)
    reachable, proposed = -1, 0  # a clause's forbidden assignment: by any way, and by one of these
    for way in range(1, 1 << factor.member_count if factor.array else 2):
        places, possible = filled(0, u32, chains), flags_of(-1, chains)
        for axis in range(factor.member_count):
            member = member_at(block, factor, axis)
            other = row if member.port < 0 else slot_at(block, own, member.port).row
            x, s, active = _read(block, plane, other, chains)
            if not factor.array:
                hits = word_of(active & (s == member.last))
                reachable, proposed = (
                    reachable & (hits | word_of(x == member.last)),
                    proposed | hits,
                )
                continue
            if way >> axis & 1:
                x, possible = s, possible & active
            places += cast(at_most(x, member.last), u32) * (member.stride >> 3)
        if factor.array:
            chances *= where(possible, gather(factor.array + factor.size, f64, places), 1.0)
    return where(flags_of(reachable & proposed, chains), 0.0, chances)


@helper
def flip_coins(block: Any, row: Any, chains: Any, chosen: Any, round: Any) -> None:
    """Those of the vertex's edges and factors. Twins have the same, and theirs are not counted."""
    own = vertex_at(block, row)
    for copy in range(2 if block.twins else 1):
        plane, passed = block.twins if copy else block.values, -1
        for coin in range(own.degree + own.factor_count):
            if coin < own.degree:
                secret = array_at(block.coin_secrets, u64)[own.slots + coin]
                if not secret:
                    continue
                chances = _edge_chances(block, row, slot_at(block, own, coin), plane, chains)
                tally = array_at(block.edge_tallies + 24 * (own.slots + coin), u64)
            else:
                factor = factor_at(block, own, coin - own.degree)
                secret, chances = factor.secret, _factor_chances(block, row, factor, plane, chains)
                tally = array_at(block.factor_tallies + 24 * (own.factors + coin - own.degree), u64)
            key = key_of(secret, round, COIN)
            passes = word_of(uniforms(block, key, chains, f64) < chances) & chosen
            passed &= passes
            if not copy:
                tally[0] += u64(count_bits(chosen))
                tally[1] += u64(count_bits(passes))
                tally[2] += hash64(
                    key + u64(first_of(chains)), passes
                )  # counts could hide a dispute
        put_bits(block, _passes(block, plane), row, chains, flags_of(passed, chains), chosen)


@helper
def accept(block: Any, row: Any, chains: Any, chosen: Any, round: Any) -> None:
    """Take the proposal in the active chains in which all coins passed."""
    if block.twins and apart(block, row, chains) & chosen:
        block.last_apart = round
    for copy in range(2 if block.twins else 1):
        plane = block.twins if copy else block.values
        _, proposals, active = _read(block, plane, row, chains)
        taken = word_of(active & get_bits(block, _passes(block, plane), row, chains))
        put(block, plane, row, chains, proposals, taken & chosen)
