"""The "proved" stopping rule: as many rounds as Dobrushin's condition shows to be enough."""

import math
from dataclasses import dataclass

from vicinal.models.classes import color_classes
from vicinal.models.dobrushin import contracts, total_influence
from vicinal.models.model import Model


@dataclass(frozen=True)
class Proof:
    influence: float
    rounds: int


def prove(model: Model, algorithm: str, tolerance: float) -> Proof | None:
    """The rounds after which the distance to the law is below `tolerance`, from any allowed start.

    None if there is no theorem for this chain, or the model does not meet its condition.
    """
    if algorithm not in ("luby-glauber", "glauber", "chromatic"):
        return None
    alpha, graph = total_influence(model), model.topology
    if not contracts(alpha):
        return None
    if algorithm == "chromatic":
        rate, period = alpha, max(color_classes(graph)) + 1
    else:
        rivals = graph.n if algorithm == "glauber" else graph.max_degree + 1
        rate, period = 1 - (1 - alpha) / rivals, 1
    steps = math.log(tolerance / graph.n) / math.log(rate) if rate else 1
    return Proof(alpha, period * math.ceil(steps))
