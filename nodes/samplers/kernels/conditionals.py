"""A vertex's conditional in one chain, for tables and factors of any shape."""

import math
from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import uint16 as u16

from vicinal.nodes.samplers.kernels.basics import (
    A_BLOCK,
    A_VERTEX,
    REDRAW,
    factor_at,
    get_one,
    key_of,
    law_of,
    member_at,
    put_one,
    slot_at,
    table_of,
    uniform,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import INT, VOID, helper, routine, types
from vicinal.nodes.samplers.kernels.lanes import array_at

_VALUES, _WEIGHTS = types.CPointer(types.uint16), types.CPointer(types.float64)
MANY_VALUES = 16  # past this, diagonal tables are worth a look at the neighbours' values alone


@helper
def support_of(block: Any, law: Any) -> Any:
    return array_at(block.support + 2 * law.start, u16)


@helper
def _add_factor(
    block: Any, own: Any, factor: Any, heard: Any, chain: Any, values: Any, count: Any, out: Any
) -> None:
    mine, address = member_at(block, factor, factor.own_axis), factor.array
    for axis in range(factor.member_count):
        member = member_at(block, factor, axis)
        if member.port >= 0:
            other = get_one(block, heard, slot_at(block, own, member.port).row, chain)
            if not factor.array and other != member.last:
                return
            address += min(other, member.last) * member.stride
    for i in range(count):
        if factor.array:
            out[i] += array_at(address + values[i] * mine.stride, f64)[0]
        elif values[i] == mine.last:
            out[i] = -np.inf


@routine(VOID, A_BLOCK, A_VERTEX, INT, INT, _VALUES, INT, _WEIGHTS)
def log_weights(
    block: Any, own: Any, heard: Any, chain: Any, values: Any, count: Any, out: Any
) -> None:
    """Of the first `count` of some values."""
    logs = array_at(block.logs + 8 * law_of(block, own).start, f64)
    gains = array_at(block.zeros, f64)  # a place for each possible value; left as it was
    for i in range(count):
        out[i] = logs[values[i]]
    for port in range(own.degree):
        slot = slot_at(block, own, port)
        table, other = table_of(block, slot), get_one(block, heard, slot.row, chain)
        if table.array:
            entries = array_at(table.array + min(other, table.last) * table.stride, f64)
            for i in range(count):
                out[i] += entries[values[i]]
        else:
            gains[other] += table.gain
    for i in range(count):
        out[i] += gains[values[i]]
    for port in range(own.degree):
        gains[get_one(block, heard, slot_at(block, own, port).row, chain)] = 0.0
    for number in range(own.factor_count):
        _add_factor(block, own, factor_at(block, own, number), heard, chain, values, count, out)


@helper
def exponentiate(weights: Any, count: Any) -> None:
    """Turns logarithms into weights of at most 1."""
    peak = -1e300
    for i in range(count):
        peak = max(peak, weights[i])
    for i in range(count):
        weights[i] = math.exp(weights[i] - peak)


@routine(VOID, A_BLOCK, A_VERTEX, INT, INT, _WEIGHTS)
def weights_of(block: Any, own: Any, heard: Any, chain: Any, out: Any) -> None:
    """Of the allowed values, to any scale. Mild tables are multiplied, which needs no `exp`."""
    law = law_of(block, own)
    q = np.int64(law.q)
    if not own.mild or own.factor_count or law.allowed < q:
        log_weights(block, own, heard, chain, support_of(block, law), law.allowed, out)
        exponentiate(out, law.allowed)
        return
    chances = array_at(block.chances + 8 * law.start, f64)
    for value in range(q):
        out[value] = chances[value]
    for port in range(own.degree):
        slot = slot_at(block, own, port)
        table, other = table_of(block, slot), get_one(block, heard, slot.row, chain)
        if table.array:
            entries = array_at(
                table.array + table.size + min(other, table.last) * table.stride, f64
            )
            for value in range(q):
                out[value] *= entries[value]
        elif other < q:
            out[other] *= array_at(block.odds, f64)[2 * slot.table]


@helper
def total_of(weights: Any, count: Any) -> Any:
    total = 0.0
    for i in range(count):
        total += weights[i]
    return total


@helper
def place_at(weights: Any, count: Any, point: Any) -> Any:
    """The first place at which the running sum is above `point`, a share of the whole sum."""
    place, total = 0, 0.0
    for i in range(count - 1):
        total += weights[i]
        place += total <= point
    return place


@routine(VOID, A_BLOCK, INT, INT, INT, INT)
def by_weights(block: Any, row: Any, heard: Any, chain: Any, round: Any) -> None:
    """Redraws from the whole conditional."""
    own, weights = vertex_at(block, row), array_at(block.p, f64)
    law = law_of(block, own)
    weights_of(block, own, heard, chain, weights)
    total = total_of(weights, law.allowed)
    if total:
        point = uniform(key_of(own.secret, round, REDRAW), block.first_chain + chain) * total
        value = support_of(block, law)[place_at(weights, law.allowed, point)]
        put_one(block, block.values, row, chain, value)


@routine(INT, A_BLOCK, A_VERTEX, INT, INT, _VALUES, INT)
def add_held(block: Any, own: Any, heard: Any, chain: Any, values: Any, count: Any) -> Any:
    """Extends the first `count` values by the allowed ones that neighbours hold, and counts."""
    law, listed = law_of(block, own), array_at(block.zeros, f64)
    logs = array_at(block.logs + 8 * law.start, f64)
    for i in range(count):
        listed[values[i]] = 1.0
    for port in range(own.degree):
        value = get_one(block, heard, slot_at(block, own, port).row, chain)
        if value < law.q and logs[value] > -np.inf and not listed[value]:
            listed[value], values[count] = 1.0, value
            count += 1
    for i in range(count):
        listed[values[i]] = 0.0
    return count
