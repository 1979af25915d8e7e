"""LocalMetropolis (Feng, Sun and Yin): all propose, and each edge's or factor's coin may veto.

With `activation` below 1 it is the lazy chain of Fischer and Ghaffari, and Feng, Hayes and Yin.
"""

from typing import Any

from vicinal.nodes.samplers.kernels.basics import STEP, everywhere, take_rounds
from vicinal.nodes.samplers.kernels.jit import helper, kernel
from vicinal.nodes.samplers.kernels.metropolis import accept, flip_coins, propose


@helper
def send(block: Any, round: Any) -> None:
    everywhere(propose, block, round, only_free=False)


@helper
def update(block: Any, round: Any) -> None:
    everywhere(flip_coins, block, round, only_free=True)
    everywhere(accept, block, round, only_free=True)


@kernel(*STEP)
def step(address: Any, first: Any, last: Any, halves: Any) -> None:
    take_rounds(send, update, address, first, last, halves)
