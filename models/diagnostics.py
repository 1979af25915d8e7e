"""Tests of whether many independent chains have forgotten where they were.

States are arrays with a row per chain and a column per vertex. Scores are in standard errors.
"""

import math

import numpy as np

from vicinal.models.tables import Floats, Integers

FALSE_ALARM = 1e-3  # at most about this often, chains that have mixed fail a check
MIN_EXPECTED = 10  # rarer values are too far from normal to be scored alone


def threshold(sizes: Integers) -> float:
    """The score that sampling error stays below at all vertices together: about 5."""
    return math.sqrt(2 * math.log((sizes + 1).sum() / FALSE_ALARM))


def memory(earlier: Integers, later: Integers) -> Floats:
    """For each vertex, how much its later values depend on, or have drifted from, the earlier."""
    pairs = zip(earlier.T, later.T, strict=True)
    return np.array([max(_agreement(old, new), _drift(old, new)) for old, new in pairs])


def difference(some: Integers, others: Integers) -> Floats:
    """For each vertex, how far its marginals are apart in two groups of chains."""
    return np.array([_drift(a, b) for a, b in zip(some.T, others.T, strict=True)])


def joint_memory(earlier: Integers, later: Integers) -> float:
    """How much more a chain resembles its own past than that of another, over all vertices.

    This finds a slow mode that is spread too thinly for any one vertex to show.
    """
    excess = np.zeros(len(later))
    for old, new in zip(earlier.T, later.T, strict=True):
        excess += old == new
        excess -= np.roll(old, 1) == new
    # Dividing by the root of the squares keeps a few rare coincidences from scoring high.
    return float(excess.sum() / math.sqrt(max(float(excess @ excess), 1)))


def frozen(earlier: Integers, later: Integers, one_in: float = 10) -> list[int]:
    """The vertices at which chains differ, yet at most `one_in` so many has changed its value."""
    found = []
    for vertex, (old, new) in enumerate(zip(earlier.T, later.T, strict=True)):
        apart = np.count_nonzero(np.roll(old, 1) != new)
        if apart >= one_in * max(int(np.count_nonzero(old != new)), MIN_EXPECTED):
            found.append(vertex)
    return found


def _counts(a: Integers, b: Integers) -> tuple[Floats, Floats]:
    q = int(max(a.max(), b.max())) + 1
    return np.bincount(a, minlength=q).astype(float), np.bincount(b, minlength=q).astype(float)


def _agreement(old: Integers, new: Integers) -> float:
    """The chains that hold the same value twice, against a random pairing of old and new."""
    chains = len(old)
    p, r = (counts / chains for counts in _counts(old, new))
    chance = p @ r
    variance = float(chains * (chance + chance**2 - (p * r) @ (p + r)))
    if variance < 1e-3 / chains:  # one of the two is constant
        return 0.0
    # Bennett's tail: normal for large counts, Poisson for small ones. Swapping the partners of
    # two chains changes the count by at most 2.
    ratio = float(2 * abs(np.count_nonzero(old == new) - chains * chance) / variance)
    return math.sqrt(max(variance / 2 * ((1 + ratio) * math.log1p(ratio) - ratio), 0.0))


def _drift(a: Integers, b: Integers) -> float:
    """The largest difference between the frequencies of a value."""
    in_a, in_b = _counts(a, b)
    pooled = (in_a + in_b) / (len(a) + len(b))
    common = np.minimum(pooled, 1 - pooled) * min(len(a), len(b)) >= MIN_EXPECTED
    errors = np.sqrt(pooled * (1 - pooled) * (1 / len(a) + 1 / len(b)))
    return float((np.abs(in_a / len(a) - in_b / len(b))[common] / errors[common]).max(initial=0))
