"""Losses in bursts: a two-state chain for each link, with one draw a round."""

import numpy as np
from numpy.typing import NDArray

from vicinal import draws

_FEW = 4  # rounds that are cheaper taken one by one


def advance(
    bursting: NDArray[np.bool_], keys: draws.Keys, rounds: range, p: float, burst: float
) -> NDArray[np.bool_]:
    """Which links are in a burst after these rounds."""
    stay = 1 - 1 / burst
    enter = 1 / burst * p / (1 - p)
    if len(rounds) <= _FEW:
        for round in rounds:
            bursting = draws.uniforms(keys, round) < np.where(bursting, stay, enter)
        return bursting
    # A draw below both chances or above both decides the state, whatever it was. Any other keeps
    # it, or flips it if `enter` is the greater. So look back only to the last one that decides.
    low, high = sorted((stay, enter))
    state, since = bursting.copy(), np.full(len(keys), len(rounds))
    links, seen = np.arange(len(keys)), 0
    while len(links) and seen < len(rounds) and high - low < 1:
        latest = rounds[::-1][seen : 2 * seen + int(4 * burst)]
        batch = next(draws.batches(latest, len(links)))
        chances = draws.uniforms(keys[links], batch)
        decides = (chances < low) | (chances >= high)
        found = decides.any(axis=0)
        ago = decides.argmax(axis=0)[found]
        state[links[found]] = chances[ago, found] < low
        since[links[found]] = seen + ago
        links, seen = links[~found], seen + len(batch)
    return state ^ (since % 2 == 1) if enter > stay else state
