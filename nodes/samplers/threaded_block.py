"""A block that is alone, with its chains shared out among threads. Chains need no barrier."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.samplers.block import Block, Recipe, State
from vicinal.nodes.samplers.packing import GROUP
from vicinal.nodes.samplers.share import Share


class ThreadedBlock:
    """Each thread has a `Block` of its own, since rows that two wrote would share cache lines."""

    def __init__(
        self, share: Share, recipe: Recipe, rows: NDArray[Any], start: State, threads: int
    ) -> None:
        self.share, packing = share, recipe.packing
        count = max(min(threads, packing.groups // 2), 1)
        self._blocks = []
        for first, last in pairwise(packing.groups * part // count for part in range(count + 1)):
            own = packing._replace(chains=min(GROUP * last, packing.chains) - GROUP * first)
            words = slice(first * packing.width, first * packing.width + own.words)
            own_recipe = recipe._replace(packing=own, first_chain=GROUP * first)
            own_start = {name: packed[:, words] for name, packed in start.items()}
            self._blocks.append(Block(share, own_recipe, rows, own_start))

    def state(self) -> State:
        first, *others = states = [block.state() for block in self._blocks]
        if not others:
            return first
        joins: dict[str, Any] = {
            "values": np.hstack,
            "twins": np.hstack,
            "last_apart": np.maximum.reduce,
        }
        return {name: joins.get(name, sum)([state[name] for state in states]) for name in first}

    def step(self, first: int, last: int) -> None:
        self._on_each(lambda block: block.step(first, last))

    def climb(self, sweeps: int) -> None:
        self._on_each(lambda block: block.climb(sweeps))

    def drop_twins(self) -> None:
        for block in self._blocks:
            block.drop_twins()

    def _on_each(self, work: Callable[[Block], None]) -> None:
        if len(self._blocks) == 1:
            return work(self._blocks[0])
        with ThreadPoolExecutor(len(self._blocks)) as threads:  # kernels let go of the GIL
            list(threads.map(work, self._blocks))
