"""Where twins start: from exact samples if those are cheap, and otherwise from far apart."""

import numpy as np

from vicinal.draws import digest
from vicinal.limits import usable_cores
from vicinal.models import starts
from vicinal.models.elimination.buckets import Elimination
from vicinal.models.model import Model
from vicinal.models.tables import Integers
from vicinal.nodes.samplers.block import Recipe
from vicinal.nodes.samplers.packing import Packing
from vicinal.nodes.samplers.threaded_block import ThreadedBlock
from vicinal.orchestrator.sampling.dealing import share_of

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
    states = starts.dispersed(model, pairs, digest(seed, "twins"))
    climbing = states[starts.CLIMBING]
    packing = Packing.of(len(climbing), model.sizes.max())
    start = {"values": packing.pack(climbing.T)}
    share, rows = share_of(model, seed), model.topology.indices
    block = ThreadedBlock(share, Recipe(packing), rows, start, usable_cores())
    block.climb(_SWEEPS)
    climbing[:] = packing.unpack(block.state()["values"]).T
    return states
