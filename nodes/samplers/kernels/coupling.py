"""The maximal coupling, by which a twin agrees with its chain as often as its own law allows."""

import math
from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import uint16 as u16

from vicinal.nodes.samplers.kernels.basics import (
    A_BLOCK,
    COUPLING,
    draw_one,
    get_one,
    hash64,
    key_of,
    law_of,
    put_one,
    uniform,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.conditionals import (
    MANY_VALUES,
    add_held,
    exponentiate,
    log_weights,
    place_at,
    support_of,
    total_of,
    weights_of,
)
from vicinal.nodes.samplers.kernels.jit import INT, VOID, helper, routine
from vicinal.nodes.samplers.kernels.lanes import array_at

_MIN_REST = 0.25  # with less weight on the values that nobody holds, drawing one would be slow


@helper
def _place_of(values: Any, count: Any, value: Any) -> Any:
    """One past the end if it is not among them."""
    if value < count and values[value] == value:
        return value
    for i in range(count):
        if values[i] == value:
            return i
    return count


@helper
def _conditionals(block: Any, own: Any, chain: Any, p: Any, q: Any) -> Any:
    """Gives some values and their count. The next weight stands for all other values."""
    law = law_of(block, own)
    if own.diagonal and law.allowed > MANY_VALUES:
        held, count, rest = array_at(block.picked, u16), np.int64(0), 1.0
        for plane in (block.values, block.twins):
            count = add_held(block, own, plane, chain, held, count)
        for i in range(count):
            rest -= array_at(block.chances, f64)[law.start + held[i]]
        if rest >= _MIN_REST:
            for plane, out in ((block.values, p), (block.twins, q)):
                log_weights(block, own, plane, chain, held, count, out)
                out[count] = math.log(rest)
                exponentiate(out, count + 1)
            return held, count
    weights_of(block, own, block.values, chain, p)
    weights_of(block, own, block.twins, chain, q)
    p[law.allowed] = q[law.allowed] = 0.0
    return support_of(block, law), np.int64(law.allowed)


@routine(VOID, A_BLOCK, INT, INT, INT)
def couple(block: Any, row: Any, chain: Any, round: Any) -> None:
    """Redraws the twin of a chain that has just been redrawn."""
    own, p, q = vertex_at(block, row), array_at(block.p, f64), array_at(block.q, f64)
    key = hash64(key_of(own.secret, round, COUPLING), block.first_chain + chain)
    values, count = _conditionals(block, own, chain, p, q)
    p_total, q_total = total_of(p, count + 1), total_of(q, count + 1)
    if not q_total:
        return
    p_scale, q_scale = 1 / p_total if p_total else 0.0, 1 / q_total
    value = get_one(block, block.values, row, chain)
    place = _place_of(values, count, value)
    if not p_total or uniform(key, 0) * (p[place] * p_scale) >= q[place] * q_scale:
        for i in range(count + 1):
            q[i] = max(q[i] * q_scale - p[i] * p_scale, 0.0)
        excess = total_of(q, count + 1)
        if excess:  # or else they differ by rounding alone
            place, attempt = place_at(q, count + 1, uniform(key, 1) * excess), 2
            value = values[min(place, count - 1)]
            while place == count and _place_of(values, count, value) < count:
                value = draw_one(block, law_of(block, own), uniform(key, attempt))
                attempt += 1
    put_one(block, block.twins, row, chain, value)
