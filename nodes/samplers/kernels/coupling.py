"""The maximal coupling, by which a twin agrees with its chain as often as its own law allows."""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    COUPLING,
    draw_weighted,
    get,
    hash64,
    logs_of,
    ports_of,
    put,
    round_key,
    support_of,
    uniform,
)
from vicinal.nodes.samplers.kernels.conditionals import (
    MANY_VALUES,
    add_held,
    exponentiate,
    log_weights,
    place_at,
)
from vicinal.nodes.samplers.kernels.jit import INT, INTS, OWN, ROWS, SCRATCH, WORDS, helper, kernel

_MIN_REST = 0.25  # with less weight on the values that nobody holds, drawing one would be slow


@helper
def _place_of(values: Any, value: Any) -> Any:
    """One past the end if it is not among them."""
    for i in range(len(values)):
        if values[i] == value:
            return i
    return len(values)


@helper
def _follow(own: Any, key: Any, drawn: Any, kept: Any, values: Any, p: Any, q: Any) -> Any:
    """The twin's value. `p` and `q` are the two conditionals' logarithms, and are overwritten.

    Their last entries stand for all that is not in `values`.
    """
    p_total, q_total = exponentiate(p), exponentiate(q)
    if not q_total:
        return kept
    place = _place_of(values, drawn)
    if uniform(key, 0) * p[place] * q_total < q[place] * p_total:
        return drawn
    excess = 0.0
    for i in range(len(q)):
        q[i] = max(q[i] / q_total - (p[i] / p_total if p_total else 0.0), 0.0)
        excess += q[i]
    if not excess:  # they differ by rounding alone
        return drawn
    place = place_at(q, uniform(key, 1) * excess)
    if place < len(values):
        return values[place]
    attempt = 2
    while True:
        value = draw_weighted(own, uniform(key, attempt))
        if _place_of(values, value) == len(values):
            return value
        attempt += 1


@kernel(OWN, WORDS, WORDS, ROWS, ROWS, INTS, INT, INT, SCRATCH)
def couple(
    own: Any, drawn: Any, twins: Any, heard: Any, twins_heard: Any,
    chains: Any, width: Any, round: Any, zeros: Any,
) -> None:  # fmt: skip
    """Redraw the twins of chains that have just been redrawn."""
    key, logs = round_key(own, round, COUPLING), logs_of(own)
    differs = np.zeros(len(drawn), np.uint64)
    for port in ports_of(own):
        for i in range(len(differs)):
            differs[i] |= heard[port.row, i] ^ twins_heard[port.row, i]
    held = np.empty(2 * own.degree, np.int64)
    p, q = np.empty(own.allowed + 1), np.empty(own.allowed + 1)
    for chain in chains:
        value = get(drawn, chain, width)
        if get(differs, chain, width):
            values, rest = support_of(own), 0.0
            if own.diagonal and own.allowed > MANY_VALUES:
                count = add_held(own, heard, chain, width, held, 0, zeros)
                count = add_held(own, twins_heard, chain, width, held, count, zeros)
                left = 1.0
                for i in range(count):
                    left -= math.exp(logs[u64(held[i])])
                if left >= _MIN_REST:
                    values, rest = held[:count], left
            log_weights(own, heard, chain, width, values, zeros, p)
            log_weights(own, twins_heard, chain, width, values, zeros, q)
            size = len(values) + 1
            p[size - 1] = q[size - 1] = math.log(rest) if rest else -np.inf
            kept = get(twins, chain, width)
            value = _follow(own, hash64(key, chain), value, kept, values, p[:size], q[:size])
        put(twins, chain, width, value)
