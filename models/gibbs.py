"""The exact law of a narrow model: by elimination, and state by state if it is small."""

import math
from functools import cached_property

import numpy as np

from vicinal.errors import InputError
from vicinal.models.elimination.buckets import Elimination
from vicinal.models.elimination.orders import LIMITS, find_order
from vicinal.models.enumeration import MAX_STATES, count_states, log_weights
from vicinal.models.model import Model, require_model
from vicinal.models.tables import Floats, Integers, normalized
from vicinal.topologies.graph import Label


class Exact:
    """What can be computed about a narrow model. Only allowed values count toward the limits."""

    def __init__(self, model: Model) -> None:
        self.model = require_model(model)
        self._supports = [weights.support for weights in model.folded.weights]
        self.elimination = Elimination(model.folded, require_order(model.folded))
        self.log_partition = self.elimination.log_partition

    def __repr__(self) -> str:
        states = f": {self.feasible_states:,} feasible states" if self.enumerable else ""
        return f"<Exact law of {self.model.name}{states}>"

    @property
    def enumerable(self) -> bool:
        return count_states(list(map(len, self._supports))) <= MAX_STATES

    @cached_property
    def feasible_states(self) -> int | None:
        """None if the states are too many to list."""
        return int(np.count_nonzero(self._allowed_logs() > -np.inf)) if self.enumerable else None

    @cached_property
    def allowed_law(self) -> Floats:
        """The probability of each state of allowed values, in lexicographic order."""
        return normalized(self._allowed_logs())

    @property
    def partition(self) -> float:
        """The sum of all weights; infinite if it is too large for a float."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_partition))

    @cached_property
    def marginals(self) -> dict[Label, Floats]:
        return dict(zip(self.model.nodes, self.elimination.marginals(), strict=True))

    @cached_property
    def law(self) -> Floats:
        """The probability of every state, in lexicographic order with vertex 0 slowest."""
        sizes = self.model.sizes.tolist()
        require_states(sizes, MAX_STATES, "the list of all probabilities")
        return normalized(log_weights(self.model, dict(enumerate(map(np.arange, sizes)))))

    def places(self, states: Integers) -> Integers:
        """Each value of feasible states, a row each, as its place among the allowed values."""
        places = np.empty(states.shape, np.int32, order="F")
        for vertex, support in enumerate(self._supports):
            places[:, vertex] = np.searchsorted(support, states[:, vertex])
        return places

    def allowed_index(self, states: Integers) -> Integers:
        """Where feasible states stand in `allowed_law`."""
        index = np.zeros(len(states), dtype=np.int64)
        for support, places in zip(self._supports, self.places(states).T, strict=True):
            index = index * len(support) + places
        return index

    def _allowed_logs(self) -> Floats:
        require_states(list(map(len, self._supports)), MAX_STATES, "enumeration")
        return log_weights(self.model.folded, dict(enumerate(self._supports)))


def exact(model: Model) -> Exact:
    """The marginals and partition function of a narrow model, and the whole law of a small one."""
    return Exact(model)


def require_order(model: Model) -> list[int]:
    if (order := find_order(model)) is None:
        raise InputError(
            f"the model is too wide for exact answers: no order of elimination was found within "
            f"the limits of {LIMITS}"
        )
    return order


def require_states(sizes: list[int], limit: int, what: str) -> None:
    if (count := count_states(sizes)) > limit:
        many = f"{count:,.0f}" if count < 1e12 else f"about 10^{sum(map(math.log10, sizes)):.0f}"
        raise InputError(f"the model has {many} states; the limit for {what} is {limit:,}")
