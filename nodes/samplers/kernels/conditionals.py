"""A vertex's conditional in one chain, for tables and factors of any shape."""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    factors_of,
    get_heard,
    logs_of,
    members_of,
    ports_of,
)
from vicinal.nodes.samplers.kernels.jit import float_at, helper

MANY_VALUES = 16  # past this, diagonal tables are worth a look at the neighbours' values alone


@helper
def log_weights(
    own: Any, heard: Any, chain: Any, width: Any, values: Any, zeros: Any, out: Any
) -> None:
    """Of some values. `zeros` has a place for each possible value, and is left as it is."""
    logs, ports = logs_of(own), ports_of(own)
    for i in range(len(values)):
        out[i] = logs[u64(values[i])]
    for port in ports:
        other = get_heard(heard, port.row, chain, width)
        if port.address:
            row = port.address + min(other, port.last_other) * port.other_stride
            if len(values) == own.q:  # all values in order, which vector instructions can add
                for i in range(len(values)):
                    out[i] += float_at(row, 8 * i)
            else:
                for i in range(len(values)):
                    out[i] += float_at(row, 8 * values[i])
        else:
            zeros[u64(other)] += port.bonus
    for i in range(len(values)):
        out[i] += zeros[u64(values[i])]
    for port in ports:
        if not port.address:
            zeros[u64(get_heard(heard, port.row, chain, width))] = 0.0
    add_factors(own, heard, chain, width, values, out)


@helper
def add_factors(own: Any, heard: Any, chain: Any, width: Any, values: Any, out: Any) -> None:
    for factor in factors_of(own):
        members = members_of(factor)
        mine, offset, matched = members[factor.own_axis], 0, True
        for member in members:
            if member.row >= 0:
                other = get_heard(heard, member.row, chain, width)
                offset += min(other, member.last) * member.stride
                if not factor.address and other != member.last:
                    matched = False
                    break
        for i in range(len(values) if matched else 0):
            if factor.address:
                out[i] += float_at(factor.address, offset + values[i] * mine.stride)
            elif values[i] == mine.last:
                out[i] = -np.inf


@helper
def exponentiate(weights: Any) -> Any:
    """Turns logarithms into weights of at most 1, and gives their sum: 0 if none is possible."""
    peak, total = -1e300, 0.0
    for i in range(len(weights)):
        peak = max(peak, weights[i])
    for i in range(len(weights)):
        weights[i] = math.exp(weights[i] - peak)
        total += weights[i]
    return total


@helper
def place_at(weights: Any, point: Any) -> Any:
    """The first place at which the running sum is above `point`, a share of the whole sum."""
    place, total = 0, 0.0
    for i in range(len(weights) - 1):
        total += weights[i]
        place += total <= point
    return place


@helper
def add_held(
    own: Any, heard: Any, chain: Any, width: Any, values: Any, count: Any, zeros: Any
) -> Any:
    """Extends the first `count` values by the allowed ones that neighbours hold, and counts."""
    logs = logs_of(own)
    for i in range(count):
        zeros[u64(values[i])] = 1.0
    for port in ports_of(own):
        value = get_heard(heard, port.row, chain, width)
        if value < own.q and logs[u64(value)] > -np.inf and not zeros[u64(value)]:
            zeros[u64(value)], values[count] = 1.0, value
            count += 1
    for i in range(count):
        zeros[u64(values[i])] = 0.0
    return count
