"""Hogwild: all vertices redraw at once from the old state. It converges to the wrong law."""

from typing import Any

from vicinal.nodes.samplers.kernels.basics import STEP, copy_of_values, send_values, take_rounds
from vicinal.nodes.samplers.kernels.jit import helper, kernel
from vicinal.nodes.samplers.kernels.redraws import redraw_all


@helper
def update(block: Any, round: Any) -> None:
    redraw_all(block, 0, copy_of_values(block), round)


@kernel(*STEP)
def step(address: Any, first: Any, last: Any, halves: Any) -> None:
    take_rounds(send_values, update, address, first, last, halves)
