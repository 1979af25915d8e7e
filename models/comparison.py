"""Independent samples against an exact law."""

from dataclasses import dataclass

import numpy as np

from vicinal.errors import InputError
from vicinal.models.diagnostics import MIN_EXPECTED
from vicinal.models.gibbs import Exact
from vicinal.models.model import checked_states
from vicinal.models.tables import Floats, Integers

SIGNIFICANCE = 1e-4


@dataclass(frozen=True)
class Comparison:
    distance: float  # total variation between the samples' frequencies and the law
    noise: float  # the mean distance of as many perfect samples
    marginal_error: float  # the largest of any vertex and value
    infeasible: int
    p_value: float

    @property
    def passed(self) -> bool:
        return self.p_value >= SIGNIFICANCE


def compare(samples: Integers, truth: Exact) -> Comparison:
    """Test the joint law and every marginal. `samples` has a row for each independent sample."""
    from scipy.stats import binom

    if not isinstance(truth, Exact):
        raise InputError(f"truth must come from vicinal.models.exact, got {type(truth).__name__}")
    samples = checked_states(samples, truth.model.topology, truth.model.sizes, "samples")
    if samples.ndim != 2 or not len(samples):
        raise InputError(f"samples must have a row for each sample; got shape {samples.shape}")
    total, law = len(samples), truth.allowed_law
    feasible = truth.model.feasible(samples)
    counts = np.bincount(truth.allowed_index(samples[feasible]), minlength=len(law))
    infeasible = total - int(counts.sum())
    marginals = [
        (np.bincount(column, minlength=len(marginal)), marginal)
        for column, marginal in zip(samples.T, truth.marginals.values(), strict=True)
    ]
    least = min(goodness_of_fit(*pair) for pair in [(counts, law), *marginals])
    above = np.floor(total * law) + 1  # de Moivre's formula for a binomial's mean deviation
    return Comparison(
        distance=float(np.abs(counts / total - law).sum() + infeasible / total) / 2,
        noise=float((above * (1 - law) * binom.pmf(above, total, law)).sum() / total),
        marginal_error=float(max(np.abs(seen / total - p).max() for seen, p in marginals)),
        infeasible=infeasible,
        p_value=0.0 if infeasible else 1 - (1 - least) ** (len(marginals) + 1),
    )


def goodness_of_fit(counts: Integers, law: Floats) -> float:
    """The p-value of Pearson's test, with rare outcomes pooled; 0 if one was impossible."""
    from scipy.special import chdtrc

    if counts[law == 0].any():
        return 0.0
    order = np.argsort(law, kind="stable")
    expected = law[order] * counts.sum()
    # A cell closes where the running sum passes a multiple of the width. Pairing those that are
    # left too small with the next keeps every expected count above MIN_EXPECTED.
    running = np.cumsum(expected)
    ends = np.flatnonzero(np.diff(running // (2 * MIN_EXPECTED), prepend=0) > 0)
    ends = ends[np.diff(running[ends], prepend=0) >= MIN_EXPECTED]
    if len(ends) < 2:
        return 1.0
    starts = np.append(0, ends[:-1] + 1)
    seen, wanted = np.add.reduceat(counts[order], starts), np.add.reduceat(expected, starts)
    return float(chdtrc(len(starts) - 1, (np.square(seen - wanted) / wanted).sum()))
