"""Independent samples against an exact law."""

from dataclasses import dataclass

import numpy as np

from vicinal.errors import InputError
from vicinal.models.gibbs import Exact
from vicinal.models.model import checked_states
from vicinal.models.tables import Floats, Integers

SIGNIFICANCE = 1e-4
MIN_EXPECTED = 10  # rarer outcomes are too far from normal to be scored alone
_RANK_BINS = 8


@dataclass(frozen=True)
class Comparison:
    # Both are None if the model has too many states to list.
    distance: float | None  # total variation between the samples' frequencies and the law
    noise: float | None  # the mean distance of as many perfect samples
    marginal_error: float  # the largest of any vertex and value
    infeasible: int
    p_value: float

    @property
    def passed(self) -> bool:
        return self.p_value >= SIGNIFICANCE


def compare(samples: Integers, truth: Exact) -> Comparison:
    """Test the joint law and every marginal. `samples` has a row for each independent sample."""
    if not isinstance(truth, Exact):
        raise InputError(f"truth must come from vicinal.models.exact, got {type(truth).__name__}")
    samples = checked_states(samples, truth.model.topology, truth.model.sizes, "samples")
    if samples.ndim != 2 or not len(samples):
        raise InputError(f"samples must have a row for each sample; got shape {samples.shape}")
    total, feasible = len(samples), samples[truth.model.feasible(samples)]
    marginals = [
        (np.bincount(column, minlength=len(marginal)), marginal)
        for column, marginal in zip(samples.T, truth.marginals.values(), strict=True)
    ]
    distance = noise = None
    if truth.enumerable:
        law = truth.allowed_law
        counts = np.bincount(truth.allowed_index(feasible), minlength=len(law))
        distance = float(np.abs(counts / total - law).sum() + (1 - len(feasible) / total)) / 2
        noise, joint = _noise(law, total), [(counts, law)]
    else:
        ranks, even = _conditional_ranks(feasible, truth), np.full(_RANK_BINS, 1 / _RANK_BINS)
        joint = [(counts, even) for counts in (*ranks, ranks.sum(axis=0))]
    tests = [goodness_of_fit(*pair) for pair in [*joint, *marginals]]
    return Comparison(
        distance=distance,
        noise=noise,
        marginal_error=float(max(np.abs(seen / total - p).max() for seen, p in marginals)),
        infeasible=total - len(feasible),
        p_value=0.0 if len(feasible) < total else 1 - (1 - min(tests)) ** len(tests),
    )


def _noise(law: Floats, total: int) -> float:
    from scipy.stats import binom

    above = np.floor(total * law) + 1  # de Moivre's formula for a binomial's mean deviation
    return float((above * (1 - law) * binom.pmf(above, total, law)).sum() / total)


def _conditional_ranks(samples: Integers, truth: Exact) -> Integers:
    """For each vertex, a histogram of where its values fall in its law given the later vertices.

    The ranks are independent and uniform if the samples follow the joint law (Rosenblatt, 1952).
    Likelier values rank higher, so that neighbours that agree too seldom or too often show.
    """
    places, rng = truth.places(samples), np.random.default_rng(0)
    histograms = np.zeros((samples.shape[1], _RANK_BINS), np.int64)
    for vertex, rows, weights in truth.elimination.conditionals(places):
        held = places[rows, vertex]
        if weights.shape[1] == 1:  # its marginal, which has a test of its own
            continue
        own = weights[held, np.arange(len(held))]
        below, level = (weights * (weights < own)).sum(axis=0), own * (weights == own).sum(axis=0)
        ranks = (below + rng.random(len(held)) * level) / weights.sum(axis=0)
        bins = np.minimum(ranks * _RANK_BINS, _RANK_BINS - 1).astype(np.int64)
        histograms[vertex] += np.bincount(bins, minlength=_RANK_BINS)
    return histograms


def goodness_of_fit(counts: Integers, law: Floats) -> float:
    """The p-value of the counts; 0 if an outcome was impossible.

    Pearson's test pools rare outcomes with common ones, so their sum gets an exact test as well.
    """
    from scipy.special import bdtrc

    if counts[law == 0].any():
        return 0.0
    total, order = int(counts.sum()), np.argsort(law, kind="stable")
    counts, expected = counts[order], law[order] * total
    pooled = _pearson(counts, expected)
    rare = np.cumsum(expected) < MIN_EXPECTED
    if not (expected[rare].any() and total):
        return pooled
    too_many = bdtrc(counts[rare].sum() - 1, total, min(expected[rare].sum() / total, 1))
    return min(2 * pooled, 2 * float(too_many), 1.0)


def _pearson(counts: Integers, expected: Floats) -> float:
    """`expected` ascends."""
    from scipy.special import chdtrc

    # A cell closes where the running sum passes a multiple of the width. Pairing those that are
    # left too small with the next keeps every expected count above MIN_EXPECTED.
    running = np.cumsum(expected)
    ends = np.flatnonzero(np.diff(running // (2 * MIN_EXPECTED), prepend=0) > 0)
    ends = ends[np.diff(running[ends], prepend=0) >= MIN_EXPECTED]
    if len(ends) < 2:
        return 1.0
    starts = np.append(0, ends[:-1] + 1)
    seen, wanted = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    return float(chdtrc(len(starts) - 1, (np.square(seen - wanted) / wanted).sum()))
