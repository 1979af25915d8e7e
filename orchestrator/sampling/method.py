"""How a model will be sampled, and what will vouch for the samples. Nothing runs here."""

from dataclasses import dataclass, replace

from vicinal.errors import NotMixed
from vicinal.models.bounds import Bound
from vicinal.models.elimination.orders import find_order
from vicinal.models.feasibility import obeyed, rules_of_weights
from vicinal.models.gibbs import require_order
from vicinal.models.model import Model
from vicinal.models.reachability import find_obstacle
from vicinal.models.tables import Integers
from vicinal.orchestrator.sampling.settings import AUTO, ELIMINATION, Settings
from vicinal.orchestrator.sampling.twins import CHEAP

PROVED_DEFAULT, WIDE_DEFAULT = "luby-glauber", "chromatic"


@dataclass(frozen=True)
class Method:
    settings: Settings  # its algorithm is never `auto`
    proof: Bound | None = None
    order: list[int] | None = None  # of elimination, for the samples or for the twins' starts

    @property
    def has_twins(self) -> bool:
        return self.settings.networked and self.settings.rounds is None and not self.proof


def choose(model: Model, settings: Settings, init: Integers | None) -> Method:
    """`model` is a folded one."""
    if settings.algorithm == ELIMINATION:
        return Method(settings, order=require_order(model))
    free_choice = settings.algorithm == AUTO and not settings.network_arguments(init)
    if settings.algorithm == AUTO:
        settings = replace(settings, algorithm=PROVED_DEFAULT)
    settings.chain.require_fit(model)
    if settings.rounds is not None:
        find_obstacle(model)  # to refuse a model that it finds to have no feasible state
        return Method(settings)
    if proof := _proof(model, settings, init):
        return Method(settings, proof)
    if free_choice:
        if (order := find_order(model)) is not None:
            return Method(replace(settings, algorithm=ELIMINATION), order=order)
        settings = replace(settings, algorithm=WIDE_DEFAULT)
    elif (order := find_order(model, CHEAP)) is not None:
        return Method(settings, order=order)
    if obstacle := find_obstacle(model):
        raise NotMixed(
            f"the chains cannot be shown to mix: {obstacle}. "
            + ("The model is too wide for elimination" if free_choice else "Try elimination")
            + "; or allow more values, or give rounds to take unchecked samples"
        )
    return Method(settings)


def _proof(model: Model, settings: Settings, init: Integers | None) -> Bound | None:
    if settings.faults_seen:
        return None
    if init is not None and not obeyed(rules_of_weights(model), init).all():
        return None  # the theorems say nothing about values that the weights rule out
    chain = settings.chain
    bound = chain.bound(model, **chain.arguments(settings.activation))
    in_time = bound and bound.rounds(settings.tolerance) <= settings.round_limit(model.topology)
    return bound if in_time else None
