"""In which chains a vertex redraws this round."""

from typing import Any

from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    RANK,
    all_in,
    hash32,
    hash64,
    key_of,
    slot_at,
    uniform,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import helper
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    chains_of,
    count_bits,
    lowest_bit,
    one_chain,
    word_of,
)
from vicinal.nodes.samplers.packing import GROUP

_FEW_LEFT = 2


@helper
def _rank_key(block: Any, row: Any) -> Any:
    return array_at(block.offers + row * block.stride, u64)


@helper
def offer_ranks(block: Any, row: Any, round: Any) -> None:
    """A key, which stands for a uniform rank in every chain."""
    _rank_key(block, row)[0] = key_of(vertex_at(block, row).secret, round, RANK)


@helper
def _outranking(block: Any, row: Any, chains: Any, ahead: Any, port: Any, few: Any) -> Any:
    """Compares from this port on, until only a few chains are ahead. Gives them, and the port."""
    own, ranks = vertex_at(block, row), hash32(block, _rank_key(block, row)[0], chains)
    while port < own.degree and count_bits(ahead) > few:
        ahead &= word_of(
            hash32(block, _rank_key(block, slot_at(block, own, port).row)[0], chains) < ranks
        )
        port += 1
    return ahead, port


@helper
def local_maxima(block: Any, row: Any, group: Any) -> Any:
    """The chains of a group in which the vertex's rank is above all its neighbours'."""
    ahead, port = all_in(block, group), i64(0)
    if count_bits(ahead) > _FEW_LEFT:
        ahead, port = _outranking(block, row, chains_of(group), ahead, port, _FEW_LEFT)
    unsure = ahead if port < vertex_at(block, row).degree else 0
    while unsure:
        bit, unsure = lowest_bit(unsure), unsure & (unsure - 1)
        if not _outranking(block, row, one_chain(GROUP * group + bit), 1, port, 0)[0]:
            ahead ^= 1 << bit
    return ahead


@helper
def chosen_row(block: Any, chain: Any, round: Any) -> Any:
    """Of the vertex that shared randomness picks in a chain; -1 if it is in another block."""
    number = i64(uniform(hash64(block.shared_secret, round), block.first_chain + chain) * block.n)
    if block.count == block.n:
        return number
    numbers, row, count = array_at(block.numbers, i32), 0, block.count
    while count > 1:
        half = count >> 1
        row, count = row + half * (numbers[row + half] <= number), count - half
    return row if numbers[row] == number else -1
