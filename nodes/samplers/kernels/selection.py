"""In which chains a vertex redraws this round."""

from typing import Any

import numpy as np

from vicinal.nodes.samplers.kernels.basics import RANK, hash32, hash64, ports_of, round_key
from vicinal.nodes.samplers.kernels.jit import INT, KEY, OWN, ROWS, helper, kernel


@helper
def _where(flags: Any, places: Any) -> Any:
    count = 0
    for chain in range(len(flags)):  # no branch, which would be mispredicted often
        places[np.uint64(count)] = chain
        count += flags[chain]
    return count


@kernel(OWN, INT)
def rank_key(own: Any, round: Any) -> Any:
    return round_key(own, round, RANK)


@kernel(OWN, ROWS, INT, INT)
def local_maxima(own: Any, heard: Any, chains: Any, round: Any) -> Any:
    """The chains in which the vertex's key gives a higher rank than the one ending each message."""
    key, highest = round_key(own, round, RANK), np.empty(chains, np.uint32)
    highest[:] = 0
    for port in ports_of(own):
        other = heard[port.row, -1]
        for chain in range(chains):
            highest[chain] = max(highest[chain], hash32(other, chain))
    for chain in range(chains):
        highest[chain] = hash32(key, chain) > highest[chain]
    places = np.empty(chains, np.int64)
    return places[: _where(highest, places)]


@kernel(KEY, INT, INT, INT)
def chosen(key: Any, vertex: Any, n: Any, chains: Any) -> Any:
    """The chains in which the key that all n vertices share picks this one."""
    low, high = (vertex << 32) // n, ((vertex + 1) << 32) // n
    flags, spread = np.empty(chains, np.uint8), hash64(key, 0)
    for chain in range(chains):
        flags[chain] = np.uint32(hash32(spread, chain) - np.uint32(low)) < high - low
    places = np.empty(chains, np.int64)
    return places[: _where(flags, places)]
