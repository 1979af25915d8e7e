"""Draws for many rounds in one numpy call, which costs a small host no more than one round's."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from vicinal.nodes.protocol import Numbers

Mask = NDArray[np.bool_]
Draw = Callable[[range], Mask]  # a row for each round

_MOST_ROUNDS = 512
_MOST_DRAWS = 1 << 14  # of all a host's rules together
_GROWTH = 4
_SHORT_JUMP = 16  # rounds


def rounds_ahead(draws_per_round: int) -> int:
    """How many rounds may be drawn at once."""
    return min(max(_MOST_DRAWS // max(draws_per_round, 1), 1), _MOST_ROUNDS)


class Lookahead:
    """Which of some slots or vertices are struck in each round. Rounds only go forwards.

    It draws further ahead the longer rounds follow each other, so short runs and jumps waste few.
    """

    __slots__ = ("_bounds", "_candidates", "_count", "_draw", "_first", "_struck", "most_rounds")

    def __init__(self, candidates: Numbers, draw: Draw | None) -> None:
        """Without `draw`, all are struck in every round."""
        self.most_rounds = 1
        self._candidates, self._draw = candidates, draw
        self._first = self._count = 0
        self._struck: Sequence[int] = ()  # of all the rounds drawn, one after another
        self._bounds: list[int] = []  # where each round begins in that

    def __len__(self) -> int:
        return len(self._candidates)

    def at(self, round: int) -> Sequence[int]:
        """Those that are struck, ascending."""
        row = round - self._first
        if row >= self._count:
            if self._draw is None:
                return self._candidates.data
            self._draw_from(round, self._draw)
            row = 0
        return self._struck[self._bounds[row] : self._bounds[row + 1]]

    def _draw_from(self, round: int, draw: Draw) -> None:
        follows = round < self._first + self._count + _SHORT_JUMP
        count = min(max(self._count * _GROWTH * follows, 1), self.most_rounds)
        rows, columns = draw(range(round, round + count)).nonzero()
        self._first, self._count = round, count
        self._struck = self._candidates[columns].data
        self._bounds = rows.searchsorted(np.arange(count + 1)).tolist()
