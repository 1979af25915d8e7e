"""Decides which machines leave a run when some cannot reach others. No I/O happens here."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

Pair = frozenset[str]


def casualties(
    cuts: Iterable[Pair], pairs: Iterable[Pair], sizes: Mapping[str, int]
) -> dict[str, list[str]]:
    """Machines whose loss leaves no cut, each with those that it was cut from.

    `pairs` are the machines that share edges, and `sizes` has the vertices of each living one.
    The first to go has the most cuts; then the fewest working connections; then fewest vertices.
    """
    living = {pair for pair in pairs if pair <= sizes.keys()}
    open_cuts = living.intersection(cuts)
    chosen = {}
    while open_cuts:
        cut, working = Counter(chain(*open_cuts)), Counter(chain(*living - open_cuts))
        name = max(cut, key=lambda name: (cut[name], -working[name], -sizes[name], name))
        chosen[name] = sorted(set(chain(*(pair for pair in open_cuts if name in pair))) - {name})
        living = {pair for pair in living if name not in pair}
        open_cuts &= living
    return chosen
