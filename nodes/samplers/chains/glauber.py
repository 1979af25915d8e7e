"""Glauber dynamics: in each chain one uniform vertex, chosen by shared randomness, redraws."""

from typing import Any

from vicinal.nodes.samplers.kernels.basics import STEP, is_free, send_values, take_rounds
from vicinal.nodes.samplers.kernels.jit import helper, kernel
from vicinal.nodes.samplers.kernels.redraws import redraw
from vicinal.nodes.samplers.kernels.selection import chosen_row
from vicinal.nodes.samplers.packing import GROUP


@helper
def update(block: Any, round: Any) -> None:
    for chain in range(block.chains):
        row = chosen_row(block, chain, round)
        if row >= 0 and is_free(block, row):
            redraw(block, row, block.values, chain // GROUP, 1 << chain % GROUP, round)


@kernel(*STEP)
def step(address: Any, first: Any, last: Any, halves: Any) -> None:
    take_rounds(send_values, update, address, first, last, halves)
