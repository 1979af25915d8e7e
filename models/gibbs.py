"""The exact law of a small model, by enumeration."""

import math
from functools import cached_property

import numpy as np

from vicinal.errors import InputError
from vicinal.models.enumeration import MAX_STATES, along, count_states, log_weights
from vicinal.models.model import Model, infeasible, require_model
from vicinal.models.tables import Floats, Integers, normalized
from vicinal.topologies.graph import Label


class Exact:
    """What enumeration tells about a model. Only allowed values count toward its limit."""

    def __init__(self, model: Model) -> None:
        self.model = require_model(model)
        self._supports = [weights.support for weights in model.folded.weights]
        self._sizes = [len(support) for support in self._supports]
        require_states(self._sizes, MAX_STATES, "enumeration")
        logs = log_weights(model.folded, dict(enumerate(self._supports)))
        if logs.max() == -np.inf:
            raise infeasible(f"all its {len(logs):,} states have weight zero")
        self.feasible_states = int(np.count_nonzero(logs > -np.inf))
        self.allowed_law = normalized(logs)  # in the order of `allowed_index`
        self.log_partition = float(logs.max() - np.log(self.allowed_law.max()))

    def __repr__(self) -> str:
        return f"<Exact law of {self.model.name}: {self.feasible_states:,} feasible states>"

    @property
    def partition(self) -> float:
        """The sum of all weights; infinite if it is too large for a float."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_partition))

    @cached_property
    def marginals(self) -> dict[Label, Floats]:
        marginals = {}
        for vertex, label in enumerate(self.model.nodes):
            marginals[label] = np.zeros(self.model.sizes[vertex])
            sums = along(self.allowed_law, self._sizes, vertex).sum(axis=(0, 2))
            marginals[label][self._supports[vertex]] = sums
        return marginals

    @cached_property
    def law(self) -> Floats:
        """The probability of every state, in lexicographic order with vertex 0 slowest."""
        sizes = self.model.sizes.tolist()
        require_states(sizes, MAX_STATES, "the list of all probabilities")
        return normalized(log_weights(self.model, dict(enumerate(map(np.arange, sizes)))))

    def allowed_index(self, states: Integers) -> Integers:
        """Where feasible states, a row each, stand in `allowed_law`."""
        index = np.zeros(len(states), dtype=np.int64)
        for support, values in zip(self._supports, states.T, strict=True):
            index = index * len(support) + np.searchsorted(support, values)
        return index


def exact(model: Model) -> Exact:
    """The Gibbs law, marginals and partition function of a model with at most 2^22 states."""
    return Exact(model)


def require_states(sizes: list[int], limit: int, what: str) -> None:
    if (count := count_states(sizes)) > limit:
        many = f"{count:,.0f}" if count < 1e12 else f"about 10^{sum(map(math.log10, sizes)):.0f}"
        raise InputError(f"the model has {many} states; the limit for {what} is {limit:,}")
