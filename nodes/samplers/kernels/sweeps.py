"""Redraws in every chain at once, with vector instructions, where all edges have one table.

Each inner loop does one thing to whole rows, which is what the compiler vectorizes.
"""

from typing import Any

import numpy as np
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    SWEEP,
    hash32,
    hash64,
    ports_of,
    round_key,
    uniform,
)
from vicinal.nodes.samplers.kernels.jit import (
    FLOATS,
    INT,
    OWN,
    ROWS,
    WORDS,
    helper,
    kernel,
    times16_high,
)

BIT_BLOCK = 256  # words; what a block needs stays in the first-level cache
BYTE_BLOCK = 2048
TRIES = 3


@helper
def _fill_random(words: Any, size: Any, key: Any, counters: Any) -> None:
    for i in range(size):
        words[i] = hash32(key, counters[i])


@helper
def _count_ones(by_count: Any, counted: Any, other: Any) -> None:
    """Row c marks the chains with c ones among the neighbours so far; take in one more."""
    by_count[counted + 1, :] = 0
    for count in range(counted, -1, -1):
        stay, rise = by_count[count], by_count[count + 1]
        for i in range(len(other)):
            rise[i] |= stay[i] & other[i]
        for i in range(len(other)):
            stay[i] &= ~other[i]


@kernel(OWN, WORDS, ROWS, INT, FLOATS)
def sweep_bits(own: Any, values: Any, heard: Any, round: Any, chances: Any) -> None:
    """Two values, a chain per bit. `chances[c]` is that of a 1 when c neighbours hold a 1.

    Each chain compares a uniform number with its chance, one binary digit at a time.
    """
    key, ports = round_key(own, round, SWEEP), ports_of(own)
    degree, most = len(ports), min(len(values), BIT_BLOCK)
    by_count = np.empty((degree + 1, most), np.uint64)
    unsettled, digits = np.empty(most, np.uint64), np.empty(most, np.uint64)
    counters, noise = np.arange(2 * most).astype(np.uint32), np.empty(2 * most, np.uint32)
    drawn, remainders = noise.view(np.uint64), np.empty(degree + 1)
    for first in range(0, len(values), most):
        block = values[first : first + most]
        size = len(block)
        for i in range(size):
            block[i] = digits[i] = 0
            by_count[0, i] = unsettled[i] = ~u64(0)
        for port in range(degree):
            _count_ones(by_count, port, heard[ports[port].row, first : first + size])
        for count in range(degree + 1):
            remainders[count] = chances[count]
        for place in range(64):
            for count in range(degree + 1):
                remainders[count] *= 2
                if remainders[count] >= 1:
                    remainders[count] -= 1
                    for i in range(size):
                        digits[i] |= by_count[count, i]
            _fill_random(noise, 2 * size, hash64(key, 64 * first + place), counters)
            left = u64(0)
            for i in range(size):
                settled = unsettled[i] & (drawn[i] ^ digits[i])
                block[i] |= settled & digits[i]
                digits[i] = 0
                unsettled[i] ^= settled
                left |= unsettled[i]
            if not left:
                break


@kernel(OWN, WORDS, ROWS, INT, INT, FLOATS)
def sweep_bytes(own: Any, values: Any, heard: Any, width: Any, round: Any, chances: Any) -> Any:
    """Even weights and repelling neighbours, by rejection, with one or two chains in a byte.

    A value that c neighbours hold is accepted with `chances[c - 1]`. Returns the chains in which
    every try failed.
    """
    key, q = round_key(own, round, SWEEP), own.q
    mine, others, per_byte = values.view(np.uint8), heard.view(np.uint8), 8 // width
    most = min(len(mine), BYTE_BLOCK)
    offers, room, waiting = np.empty(most, u8), np.empty(most, np.int8), np.empty(most, u8)
    counters, noise = np.arange(most).astype(np.uint32), np.empty(most, np.uint32)
    picks, draws = noise.view(np.uint16)[:most], noise.view(np.uint16)[most:]
    uneven = u16(65536 % q)  # rejecting this many picks leaves as many for each value (Lemire)
    failed, failures = np.empty(per_byte * len(mine) + 1, np.int64), 0
    for task in range(per_byte * -(-len(mine) // most)):
        first, half = task // per_byte * most, task % per_byte
        block = mine[first : first + most]
        size, shift = len(block), u16(half * width)
        mask = u8(((1 << width) - 1) << shift)
        waiting[:] = mask
        for attempt in range(TRIES):
            try_key = hash64(key, TRIES * task + attempt)
            _fill_random(noise, most, try_key, counters)
            for i in range(size):
                offers[i] = times16_high(picks[i], u16(q))
            for i in range(size if half else 0):
                offers[i] <<= 4
            # An offer is accepted if it has room left after each conflict has taken one.
            room[:] = 1
            for i in range(size if uneven else 0):
                room[i] = 1 if u16(picks[i] * u16(q)) >= uneven else -62
            dither = uniform(try_key, 0)  # rounding at random keeps 16-bit draws unbiased
            for chance in chances:
                limit = u16(chance * 65536 + dither)
                for i in range(size if limit else 0):
                    room[i] += draws[i] < limit
            for port in ports_of(own):
                other = others[port.row, first:]
                for i in range(size):
                    room[i] -= u8(other[i] & mask) == offers[i]
            for i in range(size):
                accepted = u8(waiting[i] & -np.int8(room[i] > 0))
                block[i] ^= (block[i] ^ offers[i]) & accepted
                waiting[i] ^= accepted
        for eight, any_waiting in enumerate(waiting[:size].view(np.uint64)):
            for i in range(8 * eight, 8 * eight + 8 if any_waiting else 0):
                failed[u64(failures)] = per_byte * (first + i) + half
                failures += waiting[u64(i)] != 0
    return failed[:failures]
