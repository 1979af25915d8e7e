"""Greedy ascent, which finds ordered phases that a chain from a random start may never reach."""

from typing import Any

import numpy as np

from vicinal.nodes.samplers.kernels.basics import (
    CLIMBING,
    draw_weighted,
    hash64,
    put,
    round_key,
    support_of,
    uniform,
)
from vicinal.nodes.samplers.kernels.conditionals import MANY_VALUES, add_held, log_weights
from vicinal.nodes.samplers.kernels.jit import INT, OWN, const, kernel, types


@kernel(const(OWN), types.uint64[:, ::1], INT, INT, INT)
def climb(vertices: Any, states: Any, chains: Any, width: Any, sweeps: Any) -> None:
    """Each vertex in turn takes its best value, with random ties. `states` has a row for each."""
    zeros, weights, few = np.zeros(2**16), np.empty(2**16), np.empty(2**16, np.int64)
    for sweep in range(sweeps):
        for vertex, own in enumerate(vertices):
            for chain in range(chains):
                key, values = hash64(round_key(own, sweep, CLIMBING), chain), support_of(own)
                if own.diagonal and own.allowed > MANY_VALUES:  # one stands for all unheld values
                    few[0] = draw_weighted(own, uniform(key, 0))
                    values = few[: add_held(own, states, chain, width, few, 1, zeros)]
                log_weights(own, states, chain, width, values, zeros, weights)
                best, ties = -np.inf, 0
                for i in range(len(values)):
                    if weights[i] > best + 1e-9:
                        best, ties = weights[i], 0
                    if weights[i] >= best - 1e-9:
                        ties += 1
                        if uniform(key, i + 1) * ties < 1:
                            put(states[vertex], chain, width, values[i])
