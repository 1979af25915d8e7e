"""Each sampling chain, described once: its step, its cost, its bound and its exact matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from vicinal.errors import InputError, unknown
from vicinal.models import bounds, transitions
from vicinal.models.model import Model
from vicinal.models.tables import Clause, Floats
from vicinal.topologies.graph import Topology
from vicinal.topologies.structure import class_count
from vicinal.wording import vertices_named

MAX_PROPOSAL_SCOPE = 12  # a table on k variables is read 2^k - 1 times for each coin


@dataclass(frozen=True)
class Chain:
    """All that the launcher and the exact tools know of one chain."""

    name: str
    matrices: Callable[..., list[Floats]] | None = None  # of its rounds, on a tiny model
    bound: Callable[..., bounds.Bound | None] = lambda model: None  # from a theorem, if one holds
    round_scale: Callable[[Topology], float] = lambda graph: 1  # for the default limit on rounds
    offer: str = ""  # what a message has besides the values
    keeps_law: bool = True
    by_classes: bool = False  # the graph's colour classes take turns

    @property
    def proposes(self) -> bool:
        """Then it has coins, and takes `activation`."""
        return self.offer == "proposals"

    @property
    def built_in(self) -> bool:
        """Of a chain of the user's own, nothing is known but its name."""
        return self.matrices is not None

    @property
    def step_module(self) -> str:
        """Where its `step` is. Only hosts import that, since it loads numba."""
        return f"vicinal.nodes.samplers.chains.{self.name.replace('-', '_')}"

    def arguments(self, activation: Any) -> dict[str, float]:
        """The keyword arguments of its bound and of its matrices."""
        if activation is None:
            return {}
        if not self.proposes:
            raise InputError(f"activation belongs to local-metropolis, not to {self.name}")
        if not isinstance(activation, Real) or not 0 < float(activation) <= 1:
            raise InputError(f"activation must be above 0 and at most 1, got {activation!r}")
        return {"activation": float(activation)}

    def require_fit(self, model: Model) -> None:
        """That its step can be taken on a folded model."""
        for scope, table in model.factors if self.proposes else ():
            if len(scope) > MAX_PROPOSAL_SCOPE and not isinstance(table, Clause):
                raise InputError(
                    f"{self.name} takes tables on at most {MAX_PROPOSAL_SCOPE} variables, but one "
                    f"is on {vertices_named(model.topology, scope)}; use another algorithm"
                )


_ALL = (
    Chain("luby-glauber", transitions.luby_glauber, bounds.luby_glauber, offer="ranks"),
    Chain(
        "local-metropolis", transitions.local_metropolis, bounds.local_metropolis, offer="proposals"
    ),
    Chain("glauber", transitions.glauber, bounds.glauber, round_scale=lambda graph: graph.n),
    Chain(
        "chromatic",
        transitions.chromatic,
        bounds.chromatic,
        round_scale=lambda graph: max(class_count(graph), 2) / 2,
        by_classes=True,
    ),
    Chain("hogwild", transitions.hogwild, keeps_law=False),
)
CHAINS = {chain.name: chain for chain in _ALL}


def chain_named(algorithm: Any) -> Chain:
    if not isinstance(algorithm, str) or algorithm not in CHAINS:
        raise unknown("algorithm", algorithm, CHAINS)
    return CHAINS[algorithm]
