"""Chromatic Gibbs sampling: the colour classes of the graph take turns to redraw."""

from typing import Any

from vicinal.nodes.samplers.kernels.basics import STEP, send_values, take_rounds
from vicinal.nodes.samplers.kernels.jit import helper, kernel
from vicinal.nodes.samplers.kernels.redraws import redraw_all
from vicinal.nodes.samplers.kernels.strips import redraw_strips


@helper
def update(block: Any, round: Any) -> None:
    turn = round % block.classes
    if block.strips and not block.twins:
        redraw_strips(block, turn, round)
    else:
        redraw_all(block, turn, block.values, round)


@kernel(*STEP)
def step(address: Any, first: Any, last: Any, halves: Any) -> None:
    take_rounds(send_values, update, address, first, last, halves)
