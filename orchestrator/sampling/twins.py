"""Where twins start: from exact samples if those are cheap, and otherwise from far apart."""

import numpy as np

from vicinal.draws import digest
from vicinal.models import starts
from vicinal.models.elimination.buckets import Elimination
from vicinal.models.model import Model
from vicinal.models.tables import Integers
from vicinal.nodes.samplers.layout import Layout
from vicinal.nodes.samplers.packing import pack, unpack, width_for
from vicinal.orchestrator.sampling.dealing import shares_of

MIN_PAIRS = 1024
MIN_PAIRS_IF_LARGE = 64
LARGE = 2**14  # vertices
CHEAP = 2**26  # entries in all the tables of an elimination
_SWEEPS = 10


def pair_count(model: Model, chains: int) -> int:
    """A few pairs prove nothing, so more run than the user asked for if need be."""
    return max(chains, MIN_PAIRS if model.topology.n <= LARGE else MIN_PAIRS_IF_LARGE)


def exact_starts(model: Model, order: list[int], pairs: int, seed: int) -> Integers:
    states = np.empty((pairs, model.topology.n), np.uint16, order="F")
    Elimination(model, order).draw(states, digest(seed, "twins"))
    return states


def dispersed_starts(model: Model, pairs: int, seed: int) -> Integers:
    from vicinal.nodes.samplers.kernels.climbing import climb  # here, since it loads numba

    states = starts.dispersed(model, pairs, digest(seed, "twins"))
    climbing, width = states[starts.CLIMBING], width_for(model.sizes.max())
    rows = np.array([pack(column, width) for column in climbing.T])
    layout = Layout(shares_of(model, seed), model.topology.indices)
    climb(layout.vertices, rows, len(climbing), width, _SWEEPS)
    for vertex, row in enumerate(rows):
        climbing[:, vertex] = unpack(row, len(climbing), width)
    return states
