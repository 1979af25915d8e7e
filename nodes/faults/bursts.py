"""Losses in bursts: a two-state chain for each link, with one draw a round."""

import numpy as np

from vicinal import draws
from vicinal.nodes.faults.lookahead import Mask


class Bursts:
    """A `Draw`. After a jump, or in a restarted host, the chains catch up with the round."""

    def __init__(self, keys: draws.Keys, p: float, burst: float, first: int) -> None:
        self._keys, self._burst = keys, burst
        self._stay, self._enter = 1 - 1 / burst, 1 / burst * p / (1 - p)
        self._round, self._bursting = first, draws.uniforms(keys, first) < p

    def __call__(self, rounds: range) -> Mask:
        if rounds.start > self._round + 1:
            self._jump(range(self._round + 1, rounds.start))
        states = [self._bursting]
        chances = draws.uniforms(self._keys, draws.column(range(self._round + 1, rounds.stop)))
        for stays, enters in zip(chances < self._stay, chances < self._enter, strict=True):
            states.append(np.where(states[-1], stays, enters))
        self._round, self._bursting = rounds[-1], states[-1]
        return np.array(states[-len(rounds) :])

    def _jump(self, rounds: range) -> None:
        # A draw below both chances or above both decides the state, whatever it was. Any other
        # keeps it, or flips it if `enter` is the greater. So look back to the last that decides.
        keys, (low, high) = self._keys, sorted((self._stay, self._enter))
        state, since = self._bursting.copy(), np.full(len(keys), len(rounds))
        links, seen = np.arange(len(keys)), 0
        while len(links) and seen < len(rounds) and high - low < 1:
            latest = rounds[::-1][seen : 2 * seen + int(4 * self._burst)]
            batch = next(draws.batches(latest, len(links)))
            chances = draws.uniforms(keys[links], batch)
            decides = (chances < low) | (chances >= high)
            found = decides.any(axis=0)
            ago = decides.argmax(axis=0)[found]
            state[links[found]] = chances[ago, found] < low
            since[links[found]] = seen + ago
            links, seen = links[~found], seen + len(batch)
        self._round = rounds[-1]
        self._bursting = state ^ (since % 2 == 1) if self._enter > self._stay else state
