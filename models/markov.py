"""Exact answers about a chain on a tiny model: its law in time, its bias, its mixing time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from vicinal.errors import InputError
from vicinal.models import transitions
from vicinal.models.chains import chain_named
from vicinal.models.gibbs import exact, require_states
from vicinal.models.model import Model, require_model
from vicinal.models.tables import Floats

MAX_STATES = 1024
MAX_VERTICES = 10
MAX_DOUBLINGS = 40  # a chain that needs more than 2^40 sweeps counts as never getting there
MIXED = 1 / (2 * math.e)


@dataclass(eq=False, repr=False)
class ExactChain:
    model: Model
    steps: list[Floats]  # round t applies steps[t % len(steps)]; only `chromatic` has several
    law: Floats  # the model's

    def __repr__(self) -> str:
        return f"<ExactChain on the {len(self.law):,} states of {self.model.name}>"

    @cached_property
    def matrix(self) -> Floats:
        """The transition matrix of one round, or for `chromatic` of one sweep."""
        return reduce(np.matmul, self.steps)

    def after(self, rounds: int, start: Sequence[int]) -> Floats:
        """The law after so many rounds from one state."""
        try:
            row = np.ravel_multi_index(tuple(start), tuple(self.model.sizes))
        except (TypeError, ValueError):
            raise InputError(f"start needs one value for each vertex, got {start!r}") from None
        if rounds < 0:
            raise InputError(f"rounds must not be negative, got {rounds}")
        sweeps, rest = divmod(rounds, len(self.steps))
        law = np.linalg.matrix_power(self.matrix, sweeps)[row]
        return reduce(np.matmul, self.steps[:rest], law)

    @cached_property
    def balance_error(self) -> float:
        """The largest |μ(x)P(x, y) - μ(y)P(y, x)| in any round."""
        flows = (self.law[:, None] * step for step in self.steps)
        return float(max(np.abs(flow - flow.T).max() for flow in flows))

    @cached_property
    def bias(self) -> float:
        """How far the long-run law is from the model's, from the worst feasible start."""
        limit = (self.matrix + np.eye(len(self.law))) / 2  # the same limit, without periods
        for _ in range(MAX_DOUBLINGS):
            limit = _squared(limit)
        return self._distance(limit[self.law > 0])

    @cached_property
    def mixing_time(self) -> int | None:
        """Rounds until the distance is at most 1/2e from every start; None if that never holds."""
        laws = np.eye(len(self.law))[self._starts]
        if self._distance(laws) <= MIXED:
            return 0
        powers = [self.matrix]
        while self._distance(laws @ powers[-1]) > MIXED:
            if len(powers) > MAX_DOUBLINGS:
                return None
            powers.append(_squared(powers[-1]))
        rounds = 0
        for exponent in reversed(range(len(powers))):  # the most sweeps that are not yet enough
            if self._distance(later := laws @ powers[exponent]) > MIXED:
                laws, rounds = later, rounds + 2**exponent * len(self.steps)
        for step in self.steps:
            laws, rounds = laws @ step, rounds + 1
            if self._distance(laws) <= MIXED:
                break
        return rounds

    @property
    def _starts(self) -> np.ndarray:
        """The states that a run may start from: allowed values, feasible together or not."""
        states = transitions.all_states(self.model.sizes)
        allowed = [own.logs[states[:, v]] > -np.inf for v, own in enumerate(self.model.weights)]
        return np.all(allowed, axis=0)

    def _distance(self, laws: Floats) -> float:
        return float(np.abs(laws - self.law).sum(axis=1).max() / 2)


def _squared(matrix: Floats) -> Floats:
    square = matrix @ matrix
    square[square < 1e-150] = 0.0  # products of these are subnormal, which is very slow
    return square / square.sum(axis=1, keepdims=True)


def exact_chain(model: Model, algorithm: str, activation: float | None = None) -> ExactChain:
    """A chain's transition matrix, for a model with at most 10 vertices and 1,024 states."""
    chain = chain_named(algorithm)
    arguments = chain.arguments(activation)
    require_states(require_model(model).sizes.tolist(), MAX_STATES, "a transition matrix")
    if model.topology.n > MAX_VERTICES:
        raise InputError(f"the limit for a transition matrix is {MAX_VERTICES} vertices")
    law = exact(model).law
    assert chain.matrices
    return ExactChain(model.folded, chain.matrices(model.folded, **arguments), law)
