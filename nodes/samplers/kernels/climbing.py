"""Greedy ascent, which finds ordered phases that a chain from a random start may never reach."""

from typing import Any

import numpy as np
from numpy import float64 as f64
from numpy import uint16 as u16

from vicinal.nodes.samplers.kernels.basics import (
    CLIMBING,
    all_in,
    block_at,
    draw_one,
    hash64,
    key_of,
    law_of,
    put_bits,
    put_one,
    uniform,
    uniforms,
    vertex_at,
)
from vicinal.nodes.samplers.kernels.conditionals import (
    MANY_VALUES,
    add_held,
    log_weights,
    place_at,
    support_of,
)
from vicinal.nodes.samplers.kernels.jit import INT, helper, kernel
from vicinal.nodes.samplers.kernels.lanes import array_at, chains_of
from vicinal.nodes.samplers.kernels.odds import odds_of
from vicinal.nodes.samplers.records import BY_ODDS

_TIE = 1e-9


@helper
def _best_of_two(block: Any, row: Any, group: Any, key: Any) -> None:
    chains = chains_of(group)
    odds = odds_of(block, vertex_at(block, row), block.values, chains)
    tie_goes_to_one = (uniforms(block, key, chains, f64) < 0.5) & ((odds >= 1 + _TIE) ^ True)
    ones = (odds < 1 - _TIE) | tie_goes_to_one
    put_bits(block, block.values, row, chains, ones, all_in(block, group))


@helper
def _best(block: Any, row: Any, chain: Any, key: Any) -> None:
    own, weights = vertex_at(block, row), array_at(block.p, f64)
    law = law_of(block, own)
    values, count = support_of(block, law), np.int64(law.allowed)
    if own.diagonal and count > MANY_VALUES:  # one stands for all unheld values
        values = array_at(block.picked, u16)
        values[0] = draw_one(block, law, uniform(key, 0))
        count = add_held(block, own, block.values, chain, values, np.int64(1))
    log_weights(block, own, block.values, chain, values, count, weights)
    best, ties = -np.inf, 0.0
    for i in range(count):
        best = max(best, weights[i])
    for i in range(count):
        weights[i] = weights[i] >= best - _TIE
        ties += weights[i]
    put_one(
        block, block.values, row, chain, values[place_at(weights, count, uniform(key, 1) * ties)]
    )


@kernel(INT, INT)
def climb(address: Any, sweeps: Any) -> None:
    """Each vertex in turn takes its best value, with random ties."""
    block = block_at(address)
    for sweep in range(sweeps):
        for row in range(block.count):
            own = vertex_at(block, row)
            key = key_of(own.secret, sweep, CLIMBING)
            if own.kernel == BY_ODDS:
                for group in range(block.groups):
                    _best_of_two(block, row, group, key)
            else:
                for chain in range(block.chains):
                    _best(block, row, chain, hash64(key, block.first_chain + chain))
