"""What all kernels share: packed values, a vertex's arrays, and counter-based random numbers.

numba widens small integers and turns a mix of signed and unsigned into floats, hence the casts.
"""

from typing import Any

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from vicinal.draws import GOLDEN, mix
from vicinal.nodes.samplers.kernels.jit import array_at, float_at, helper, times32, view
from vicinal.nodes.samplers.layout import FACTOR, MEMBER, PORT

_mix, _STEP = helper(mix), u64(GOLDEN)

# What a vertex draws for in a round. Each has a key of its own.
RANK, REDRAW, REJECTION, SWEEP, COUPLING, PROPOSAL, CLIMBING = range(7)


@view
def logs_of(own: Any) -> Any:
    return array_at(own.logs, own.q, np.float64)


@view
def support_of(own: Any) -> Any:
    return array_at(own.support, own.allowed, np.int64)


@view
def ports_of(own: Any) -> Any:
    return array_at(own.ports, own.degree, PORT)


@view
def factors_of(own: Any) -> Any:
    return array_at(own.factors, own.factor_count, FACTOR)


@view
def members_of(factor: Any) -> Any:
    return array_at(factor.members, factor.size, MEMBER)


@helper
def get(words: Any, chain: Any, width: Any) -> Any:
    bit = u64(chain * width)
    return np.int64((words[bit >> u64(6)] >> (bit & u64(63))) & u64((1 << width) - 1))


@helper
def get_heard(heard: Any, row: Any, chain: Any, width: Any) -> Any:
    return get(heard[u64(row)], chain, width)


@helper
def put(words: Any, chain: Any, width: Any, value: Any) -> None:
    bit = u64(chain * width)
    words[bit >> u64(6)] ^= u64(get(words, chain, width) ^ value) << (bit & u64(63))


@helper
def hash64(key: Any, counter: Any) -> Any:
    """SplitMix64 (Steele, Lea and Flood). It also derives one key from another."""
    return _mix(u64(key) + u64(counter + 1) * _STEP)


@helper
def round_key(own: Any, round: Any, purpose: Any) -> Any:
    return hash64(own.secret, 8 * round + purpose)


@helper
def hash32(key: Any, counter: Any) -> Any:
    """Wellons's triple32 with the key mixed in. Unlike `hash64`, it vectorizes on AVX2 and NEON."""
    x = u32(u32(counter) + u32(key))
    x = times32(u32(x ^ u32(x >> u32(17))), u32(0xED5AD4BB))
    x = u32(x ^ u32(key >> u64(32)))
    x = times32(u32(x ^ u32(x >> u32(11))), u32(0xAC4C1B51))
    x = times32(u32(x ^ u32(x >> u32(15))), u32(0x31848BAB))
    return u32(x ^ u32(x >> u32(14)))


@helper
def uniform(key: Any, counter: Any) -> Any:
    return np.int64(hash64(key, counter) >> u64(11)) * 2.0**-53


@helper
def pick(cumulative: Any, count: Any, point: Any) -> Any:
    """The first of `count` places at which the running sum is above `point`."""
    low = 0
    while count > 1:
        half = count >> 1
        low += half * (cumulative[u64(low + half - 1)] <= point)
        count -= half
    return low


@helper
def draw_weighted(own: Any, point: Any) -> Any:
    """The value of a vertex at a point in [0, 1). Even weights come with no running sum."""
    if own.cumulative:
        place = pick(array_at(own.cumulative, own.allowed, np.float64), own.allowed, point)
        return support_of(own)[u64(place)]
    return support_of(own)[u64(point * own.allowed)]


@helper
def table_entry(port: Any, own: Any, other: Any) -> Any:
    """Of a dense table. The clamp keeps a tampered message inside the table."""
    offset = 8 * own + min(other, port.last_other) * port.other_stride
    return float_at(port.address, offset)
