"""What all kernels share: a block's records, its packed values, and random numbers.

A *plane* is the address of one part of the first row: the values, the offers or the twins. A set of
chains in one group is a word with a bit for each, the lowest for the first.
"""

from typing import Any

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64

from vicinal.draws import GOLDEN, mix
from vicinal.nodes.samplers.kernels.jit import INT, from_dtype, helper
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    cast,
    chains_of,
    filled,
    first_of,
    flags_of,
    gather,
    load,
    one_chain,
    record_at,
    store,
    where,
    word_of,
)
from vicinal.nodes.samplers.packing import FEW, GROUP
from vicinal.nodes.samplers.records import (
    BLOCK,
    FACTOR,
    LAW,
    MEMBER,
    SEND,
    SLOT,
    TABLE,
    UPDATE,
    VERTEX,
)

_mix, _STEP = helper(mix), u64(GOLDEN)

A_BLOCK, A_VERTEX = from_dtype(BLOCK), from_dtype(VERTEX)
STEP = INT, INT, INT, INT  # the arguments of a chain's kernel, as `take_rounds` has them

# What a vertex draws for in a round. Each has a key of its own; rejection has two for each try.
START, RANK, REDRAW, COUPLING, PROPOSAL, ACTIVATION, COIN, CLIMBING, REJECTION = range(9)
_PURPOSES = 64
SCALE = 2.0**31


@helper
def take_rounds(send: Any, update: Any, address: Any, first: Any, last: Any, halves: Any) -> None:
    block = block_at(address)
    for round in range(first, last):
        if halves & SEND:
            send(block, round)
        if halves & UPDATE:
            update(block, round)


@helper
def send_values(block: Any, round: Any) -> None:
    """A vertex's row is its message, and has its values already."""


@helper
def block_at(address: Any) -> Any:
    return record_at(address, 0, BLOCK)


@helper
def vertex_at(block: Any, row: Any) -> Any:
    return record_at(block.vertices, row, VERTEX)


@helper
def law_of(block: Any, own: Any) -> Any:
    return record_at(block.laws, own.law, LAW)


@helper
def slot_at(block: Any, own: Any, port: Any) -> Any:
    return record_at(block.slots, own.slots + port, SLOT)


@helper
def table_of(block: Any, slot: Any) -> Any:
    return record_at(block.tables, slot.table, TABLE)


@helper
def factor_at(block: Any, own: Any, number: Any) -> Any:
    return record_at(block.factors, own.factors + number, FACTOR)


@helper
def member_at(block: Any, factor: Any, axis: Any) -> Any:
    return record_at(block.members, factor.members + axis, MEMBER)


@helper
def is_free(block: Any, row: Any) -> Any:
    return not array_at(block.held, u8)[row]


@helper
def all_in(block: Any, group: Any) -> Any:
    """The chains of a group. The last may not be full."""
    count = block.chains - GROUP * group
    return -1 if count >= GROUP else (1 << count) - 1


@helper
def everywhere(action: Any, block: Any, round: Any, only_free: Any) -> None:
    """Calls `action(block, row, chains, chosen, round)` for each vertex and all its chains."""
    for row in range(block.count):
        if only_free and not is_free(block, row):
            continue
        if block.chains <= FEW:
            for chain in range(block.chains):
                action(block, row, one_chain(chain), 1, round)
        else:
            for group in range(block.groups):
                action(block, row, chains_of(group), all_in(block, group), round)


@helper
def word_at(block: Any, plane: Any, row: Any, chains: Any) -> Any:
    """In a plane of bits: where the word with these chains is, and the place of their first."""
    first = first_of(chains)
    return array_at(plane + row * block.stride + 8 * (first >> 6), i64), first & 63


@helper
def get_bits(block: Any, plane: Any, row: Any, chains: Any) -> Any:
    word, shift = word_at(block, plane, row, chains)
    return flags_of(word[0] >> shift, chains)


@helper
def put_bits(block: Any, plane: Any, row: Any, chains: Any, bits: Any, chosen: Any) -> None:
    word, shift = word_at(block, plane, row, chains)
    word[0] ^= (word[0] ^ (word_of(bits) << shift)) & (chosen << shift)


@helper
def get(block: Any, plane: Any, row: Any, chains: Any) -> Any:
    address = plane + row * block.stride
    if block.width == 8:
        return cast(load(address + first_of(chains), u8, chains), u16)
    if block.width == 16:
        return load(address + 2 * first_of(chains), u16, chains)
    return cast(get_bits(block, plane, row, chains), u16)


@helper
def put(block: Any, plane: Any, row: Any, chains: Any, values: Any, chosen: Any) -> None:
    address, flags = plane + row * block.stride, flags_of(chosen, chains)
    if block.width == 8:
        address += first_of(chains)
        store(address, where(flags, cast(values, u8), load(address, u8, chains)))
    elif block.width == 16:
        address += 2 * first_of(chains)
        store(address, where(flags, values, load(address, u16, chains)))
    else:
        put_bits(block, plane, row, chains, values != 0, chosen)


@helper
def get_one(block: Any, plane: Any, row: Any, chain: Any) -> Any:
    return first_of(get(block, plane, row, one_chain(chain)))


@helper
def put_one(block: Any, plane: Any, row: Any, chain: Any, value: Any) -> None:
    chains = one_chain(chain)
    put(block, plane, row, chains, filled(value, u16, chains), 1)


@helper
def copy_of_values(block: Any) -> Any:
    """A plane that keeps them while the vertices redraw."""
    values, copy = array_at(block.values, i64), array_at(block.spare, i64)
    for word in range(block.rows * block.stride // 8):
        copy[word] = values[word]
    return block.spare


@helper
def apart(block: Any, row: Any, chains: Any) -> Any:
    """Those of the chains whose twins differ in a row."""
    return word_of(get(block, block.values, row, chains) != get(block, block.twins, row, chains))


@helper
def at_most(values: Any, last: Any) -> Any:
    """This keeps a tampered message inside a table."""
    return where(values <= last, values, last)


@helper
def hash64(key: Any, counter: Any) -> Any:
    """SplitMix64 (Steele, Lea and Flood). numba turns mixed signs into floats, hence the casts."""
    return _mix(u64(key) + u64(counter + 1) * _STEP)


@helper
def key_of(secret: Any, round: Any, purpose: Any) -> Any:
    """A sum, so that a loop over vertices hashes the round once."""
    return u64(secret) + hash64(0, _PURPOSES * round + purpose)


@helper
def _hash32(low: Any, high: Any) -> Any:
    """Wellons's triple32 with a second word mixed in. Unlike `hash64`, it vectorizes on AVX2."""
    x = (low ^ (low >> 17)) * 0xED5AD4BB ^ high
    x = (x ^ (x >> 11)) * 0xAC4C1B51
    x = (x ^ (x >> 15)) * 0x31848BAB
    return x ^ (x >> 14)


@helper
def hash32(block: Any, key: Any, chains: Any) -> Any:
    return _hash32(chains + (key + u64(block.first_chain)), key >> u64(32))


@helper
def hash32_by_vertex(keys: Any, chain: Any) -> Any:
    """The same numbers, for lanes that are vertices."""
    return _hash32(cast(keys, u32) + chain, cast(keys >> 32, u32))


@helper
def scaled(hashes: Any, item: Any) -> Any:
    """Uniform, and strictly between 0 and `SCALE`."""
    return cast(hashes >> 1, item) + 0.5


@helper
def uniforms(block: Any, key: Any, chains: Any, item: Any) -> Any:
    return scaled(hash32(block, key, chains), item) * (1 / SCALE)


@helper
def uniform(key: Any, counter: Any) -> Any:
    return i64(hash64(key, counter) >> u64(11)) * 2.0**-53


@helper
def draw_weighted(block: Any, law: Any, points: Any) -> Any:
    """The values of a vertex at points in [0, 1)."""
    if law.even:
        places = cast(points * law.allowed, u32)
        if law.allowed == law.q:
            return cast(places, u16)
    elif law.q == 2:
        return cast(points >= array_at(block.cumulative, f64)[law.start], u16)
    else:
        places, count = filled(0, u32, points), i64(law.allowed)
        while count > 1:
            half = count >> 1
            reached = gather(block.cumulative + 8 * (law.start + half - 1), f64, places)
            places, count = where(reached <= points, places + half, places), count - half
    return gather(block.support + 2 * law.start, u16, places)


@helper
def draw_one(block: Any, law: Any, point: Any) -> Any:
    return first_of(draw_weighted(block, law, filled(point, f64, one_chain(0))))
