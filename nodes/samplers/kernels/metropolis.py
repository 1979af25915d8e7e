"""Proposals, and the chance that an edge lets them pass."""

import math
from typing import Any

import numpy as np

from vicinal.nodes.samplers.kernels.basics import (
    draw_weighted,
    get,
    put,
    table_entry,
    uniform,
)
from vicinal.nodes.samplers.kernels.jit import (
    FLOAT,
    FLOATS,
    INT,
    INTS,
    KEY,
    LAYOUTS,
    ROWS,
    WORDS,
    const,
    kernel,
    types,
)

_READ_WORDS = const(types.uint64)


@kernel(_READ_WORDS, INT, INT, KEY, FLOAT, INTS, FLOATS)
def propose(
    values: Any, chains: Any, width: Any, key: Any, activation: Any, support: Any, cumulative: Any
) -> Any:
    """A message: the values, the proposals, then a bit for each chain that says "active"."""
    words = len(values)
    message = np.empty(2 * words + (chains + 63) // 64, np.uint64)
    for i in range(words):
        message[i] = message[words + i] = values[i]
    proposals, active = message[words:], message[2 * words :]
    active[:] = 0
    for chain in range(chains):
        if activation == 1 or uniform(key, 2 * chain + 1) < activation:
            put(active, chain, 1, 1)
            put(
                proposals, chain, width, draw_weighted(support, cumulative, uniform(key, 2 * chain))
            )
    return message


@kernel(_READ_WORDS, ROWS, INT, INT, INT, FLOATS, LAYOUTS, FLOATS)
def pass_chances(
    own: Any, heard: Any, port: Any, chains: Any, width: Any, bonus: Any, layout: Any, peaks: Any
) -> Any:
    """Per chain, Ã[X_u, σ_v] · Ã[σ_u, X_v] · Ã[σ_u, σ_v], less the factors of inactive ends.

    Only the first two swap between the ends, so both compute the very same number.
    """
    words, other = (chains * width + 63) // 64, heard[port]
    own_new, own_active = own[words:], own[2 * words :]
    other_new, other_active = other[words:], other[2 * words :]
    dense, peak = layout[port].address != 0, peaks[port]
    factors = np.empty(3)  # of a diagonal table: not checked, different, same
    factors[0], factors[1], factors[2] = 1.0, math.exp(-peak), math.exp(bonus[port] - peak)
    chances = np.empty(chains)
    for chain in range(chains):
        x, s, a = get(own, chain, width), get(own_new, chain, width), get(own_active, chain, 1)
        y, t = get(other, chain, width), get(other_new, chain, width)
        b = get(other_active, chain, 1)
        if dense:
            first = table_entry(layout, port, s, y) - peak if a else 0.0
            second = table_entry(layout, port, x, t) - peak if b else 0.0
            third = table_entry(layout, port, s, t) - peak if a & b else 0.0
            total = first + second + third
            chances[chain] = math.exp(total) if -np.inf < total < 0 else total == 0
        else:
            first, second = factors[np.uint64(a << (s == y))], factors[np.uint64(b << (x == t))]
            chances[chain] = first * second * factors[np.uint64((a & b) << (s == t))]
    return chances


@kernel(WORDS, _READ_WORDS, const(types.boolean), INT)
def accept(values: Any, own: Any, passed: Any, width: Any) -> None:
    """Take the proposal in the chains where every edge passed."""
    proposals = own[len(values) :]
    for chain in range(len(passed)):
        old, new = get(values, chain, width), get(proposals, chain, width)
        put(values, chain, width, new if passed[chain] else old)
