"""LubyGlauber (Feng, Sun and Yin): the vertices whose random ranks are local maxima redraw."""

from typing import Any

from vicinal.nodes.samplers.kernels.basics import STEP, is_free, take_rounds
from vicinal.nodes.samplers.kernels.jit import helper, kernel
from vicinal.nodes.samplers.kernels.redraws import redraw
from vicinal.nodes.samplers.kernels.selection import local_maxima, offer_ranks


@helper
def send(block: Any, round: Any) -> None:
    for row in range(block.count):
        offer_ranks(block, row, round)


@helper
def update(block: Any, round: Any) -> None:
    for row in range(block.count):
        for group in range(block.groups if is_free(block, row) else 0):
            chosen = local_maxima(block, row, group)
            if chosen:
                redraw(block, row, block.values, group, chosen, round)


@kernel(*STEP)
def step(address: Any, first: Any, last: Any, halves: Any) -> None:
    take_rounds(send, update, address, first, last, halves)
