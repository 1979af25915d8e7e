"""Proposals, and the shared coins of the edges and factors that may veto them.

An offer is a message: the values, the proposals, then a bit for each chain that says "active".
All who share a coin work its chance out in one order, and so reach the very same number.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    PROPOSAL,
    draw_weighted,
    factors_of,
    get,
    hash64,
    members_of,
    ports_of,
    put,
    round_key,
    table_entry,
    uniform,
)
from vicinal.nodes.samplers.kernels.jit import (
    FLOAT,
    INT,
    OWN,
    ROWS,
    WORDS,
    const,
    float_at,
    helper,
    kernel,
    types,
)

_READ_WORDS = const(types.uint64)


@kernel(OWN, _READ_WORDS, INT, INT, INT, FLOAT)
def propose(own: Any, values: Any, chains: Any, width: Any, round: Any, activation: Any) -> Any:
    words, key = len(values), round_key(own, round, PROPOSAL)
    offer = np.zeros(2 * words + (chains + 63) // 64, np.uint64)
    for i in range(words):
        offer[i] = values[i]
    proposals, active = offer[words:], offer[2 * words :]
    for chain in range(chains):
        if activation == 1 or uniform(key, 2 * chain + 1) < activation:
            put(active, chain, 1, 1)
            put(proposals, chain, width, draw_weighted(own, uniform(key, 2 * chain)))
    return offer


@helper
def _read(values: Any, offer: Any, words: Any, chain: Any, width: Any) -> Any:
    """One chain's value, its proposal, and whether it is active."""
    proposal = get(offer, chain + words * (64 // width), width)
    return get(values, chain, width), proposal, get(offer, chain + 128 * words, 1)


@helper
def _chance(logarithm: Any) -> Any:
    return math.exp(logarithm) if -np.inf < logarithm < 0 else 1.0 * (logarithm == 0)


@helper
def _edge_chances(port: Any, values: Any, offer: Any, other: Any, width: Any, out: Any) -> None:
    """Ã[X_u, σ_v] · Ã[σ_u, X_v] · Ã[σ_u, σ_v], less the factors of inactive ends."""
    words, peak = len(values), port.peak
    different, same = math.exp(-peak), math.exp(port.bonus - peak)  # of a diagonal table
    for chain in range(len(out)):
        x, s, a = _read(values, offer, words, chain, width)
        y, t, b = _read(other, other, words, chain, width)
        if port.address:
            first = table_entry(port, s, y) - peak if a else 0.0
            second = table_entry(port, x, t) - peak if b else 0.0
            third = table_entry(port, s, t) - peak if a & b else 0.0
            out[chain] = _chance(first + second + third)
        else:
            first = (same if s == y else different) if a else 1.0
            second = (same if x == t else different) if b else 1.0
            out[chain] = first * second * ((same if s == t else different) if a & b else 1.0)


@helper
def _factor_chances(
    factor: Any, values: Any, offer: Any, heard: Any, width: Any, shifts: Any, out: Any
) -> None:
    """The product of f / max f over the ways to take some proposals in place of the values."""
    words = len(values)
    for chain in range(len(out)):
        offset, active, reachable, proposed = 0, 0, True, False
        for member in members_of(factor):
            if member.row < 0:
                x, s, a = _read(values, offer, words, chain, width)
            else:
                x, s, a = _read(heard[member.row], heard[member.row], words, chain, width)
            if factor.address:
                offset += min(x, member.last) * member.stride
                shifts[active] = (min(s, member.last) - min(x, member.last)) * member.stride
                active += a
            else:
                hits = a and s == member.last
                reachable &= hits or x == member.last
                proposed |= hits != 0
        if factor.address:
            total = 0.0
            for way in range(1, 1 << active):
                shift = 0
                for i in range(active):
                    shift += shifts[i] * (way >> i & 1)
                total += float_at(factor.address, offset + shift) - factor.peak
            out[chain] = _chance(total)
        else:
            out[chain] = not (reachable and proposed)


@helper
def _flip(secret: Any, round: Any, chances: Any, passed: Any, tally: Any) -> None:
    key, passes, places = hash64(secret, round), 0, 0
    for chain in range(len(chances)):
        verdict = uniform(key, chain) < chances[chain]
        passed[chain] &= verdict
        passes += verdict
        places += verdict * chain
    tally[0] += u64(len(chances))
    tally[1] += u64(passes)
    tally[2] += hash64(key, places)  # equal counts alone could hide a disagreement


@kernel(OWN, _READ_WORDS, _READ_WORDS, ROWS, INT, INT, INT, types.uint64[:, ::1])
def flip_coins(
    own: Any, values: Any, offer: Any, heard: Any, chains: Any, width: Any, round: Any, tallies: Any
) -> Any:
    """The chains in which all the vertex's edges and factors pass."""
    passed, chances, shifts = np.ones(chains, np.bool_), np.empty(chains), np.empty(64, np.int64)
    for i, port in enumerate(ports_of(own)):
        if port.secret:
            _edge_chances(port, values, offer, heard[port.row], width, chances)
            _flip(port.secret, round, chances, passed, tallies[i])
    for i, factor in enumerate(factors_of(own)):
        _factor_chances(factor, values, offer, heard, width, shifts, chances)
        _flip(factor.secret, round, chances, passed, tallies[own.degree + i])
    return passed


@kernel(WORDS, _READ_WORDS, const(types.boolean), INT)
def accept(values: Any, offer: Any, passed: Any, width: Any) -> None:
    """Take the proposal in the active chains that passed."""
    for chain in range(len(passed)):
        old, new, active = _read(values, offer, len(values), chain, width)
        put(values, chain, width, new if passed[chain] & active else old)
