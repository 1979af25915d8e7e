"""Redrawing a vertex from its conditional, with the kernel that the shape of its tables allows.

Where no value is possible, the old one stays. Twins follow by the coupling under which they agree
most often. With two values, that is the same kernel with the same random numbers.
"""

from typing import Any

import numpy as np

from vicinal.nodes.samplers.kernels.basics import (
    A_BLOCK,
    all_in,
    apart,
    get,
    is_free,
    put,
    slot_at,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.conditionals import by_weights
from vicinal.nodes.samplers.kernels.coupling import couple
from vicinal.nodes.samplers.kernels.jit import INT, VOID, helper, routine
from vicinal.nodes.samplers.kernels.lanes import (
    array_at,
    chains_of,
    count_bits,
    first_of,
    lowest_bit,
    one_chain,
)
from vicinal.nodes.samplers.kernels.odds import by_odds
from vicinal.nodes.samplers.kernels.rejection import by_rejection
from vicinal.nodes.samplers.packing import FEW, GROUP
from vicinal.nodes.samplers.records import BY_ODDS, BY_WEIGHTS


@helper
def _follow(block: Any, row: Any, chains: Any, redrawn: Any, round: Any) -> None:
    """A twin whose neighbours all agree with its chain's takes the same value."""
    own, differing = vertex_at(block, row), 0
    for port in range(own.degree):
        differing |= apart(block, slot_at(block, own, port).row, chains) & redrawn
    put(block, block.twins, row, chains, get(block, block.values, row, chains), redrawn ^ differing)
    while differing:
        couple(block, row, first_of(chains) + lowest_bit(differing), round)
        differing &= differing - 1


@helper
def _redraw(
    block: Any, row: Any, heard: Any, chains: Any, chosen: Any, round: Any, tried: Any, few: Any
) -> Any:
    """Gives the chains that are left to do, and how many tries they have had."""
    kernel, left = vertex_at(block, row).kernel, chosen
    if block.twins and apart(block, row, chains) & chosen:
        block.last_apart = round
    if kernel == BY_ODDS:
        for copy in range(2 if block.twins else 1):
            plane = block.twins if copy else block.values
            by_odds(block, row, plane, plane if copy else heard, chains, chosen, round)
        return 0, tried
    if kernel != BY_WEIGHTS:
        left, tried = by_rejection(block, row, heard, chains, chosen, round, tried, few)
        if block.twins:
            _follow(block, row, chains, chosen & ~left, round)
    return left, tried


@routine(VOID, A_BLOCK, INT, INT, INT, INT, INT)
def redraw(block: Any, row: Any, heard: Any, group: Any, chosen: Any, round: Any) -> None:
    """One vertex, in some chains of a group."""
    tried = np.int64(0)
    if count_bits(chosen) > FEW:
        chosen, tried = _redraw(block, row, heard, chains_of(group), chosen, round, tried, FEW)
    while chosen:
        chain, chosen = GROUP * group + lowest_bit(chosen), chosen & (chosen - 1)
        if _redraw(block, row, heard, one_chain(chain), 1, round, tried, 0)[0]:
            by_weights(block, row, heard, chain, round)
            if block.twins:
                _follow(block, row, one_chain(chain), 1, round)


@routine(VOID, A_BLOCK, INT, INT, INT)
def redraw_all(block: Any, turn: Any, heard: Any, round: Any) -> None:
    """The free vertices of a turn, in every chain, by the values in the plane `heard`."""
    turns = array_at(block.turns, np.int64)
    plain = block.all_by_odds and block.chains > FEW and not block.twins
    for row in range(turns[turn], turns[turn + 1]):
        for group in range(block.groups if is_free(block, row) else 0):
            chosen = all_in(block, group)
            if plain:  # a call would cost as much as the work
                by_odds(block, row, block.values, heard, chains_of(group), chosen, round)
            else:
                redraw(block, row, heard, group, chosen, round)
