"""Where chains start: from the vertices' own weights, or after a greedy ascent."""

from typing import Any

from numpy import float64 as f64

from vicinal.nodes.samplers.kernels.basics import (
    START,
    block_at,
    draw_weighted,
    everywhere,
    key_of,
    law_of,
    put,
    uniforms,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.jit import INT, helper, kernel


@helper
def _draw(block: Any, row: Any, chains: Any, chosen: Any, round: Any) -> None:
    own = vertex_at(block, row)
    points = uniforms(block, key_of(own.secret, round, START), chains, f64)
    put(block, block.values, row, chains, draw_weighted(block, law_of(block, own), points), chosen)


@kernel(INT)
def draw_starts(address: Any) -> None:
    everywhere(_draw, block_at(address), 0, False)
