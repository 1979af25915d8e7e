"""Each sampling chain, described once: its step, its cost, its bound and its exact matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from vicinal.errors import InputError, unknown
from vicinal.models import transitions
from vicinal.models.tables import Floats
from vicinal.topologies.graph import Topology
from vicinal.topologies.structure import color_classes

# From a graph and Dobrushin's α < 1: the distance shrinks by this factor, every so many rounds.
Contraction = Callable[[Topology, float], tuple[float, int]]


@dataclass(frozen=True)
class Chain:
    """All that the launcher and the exact tools know of one chain."""

    name: str
    matrices: Callable[..., list[Floats]]  # of its rounds, on a tiny model
    contraction: Contraction | None = None
    round_scale: Callable[[int], int] = lambda n: 1  # how its rounds grow with the vertices
    keeps_law: bool = True
    by_classes: bool = False  # the graph's colour classes take turns
    starves_hubs: bool = False  # a vertex of degree d moves once in d + 1 rounds
    proposes: bool = False  # it sends proposals as well as values, and takes `activation`

    @property
    def step_module(self) -> str:
        """Where its `step` is. Only hosts import that, since it loads numba."""
        return f"vicinal.nodes.samplers.chains.{self.name.replace('-', '_')}"

    def arguments(self, activation: Any) -> dict[str, float]:
        """The keyword arguments of its step and of its matrices."""
        if activation is None:
            return {}
        if not self.proposes:
            raise InputError(f"activation belongs to local-metropolis, not to {self.name}")
        if not isinstance(activation, Real) or not 0 < float(activation) <= 1:
            raise InputError(f"activation must be above 0 and at most 1, got {activation!r}")
        return {"activation": float(activation)}


_ALL = (
    Chain(
        "luby-glauber",
        transitions.luby_glauber,
        lambda graph, alpha: (1 - (1 - alpha) / (graph.max_degree + 1), 1),
        starves_hubs=True,
    ),
    Chain("local-metropolis", transitions.local_metropolis, proposes=True),
    Chain(
        "glauber",
        transitions.glauber,
        lambda graph, alpha: (1 - (1 - alpha) / graph.n, 1),
        round_scale=lambda n: n,
    ),
    Chain(
        "chromatic",
        transitions.chromatic,
        lambda graph, alpha: (alpha, max(color_classes(graph)) + 1),
        by_classes=True,
    ),
    Chain("hogwild", transitions.hogwild, keeps_law=False),
)
CHAINS = {chain.name: chain for chain in _ALL}


def chain_named(algorithm: Any) -> Chain:
    if not isinstance(algorithm, str) or algorithm not in CHAINS:
        raise unknown("algorithm", algorithm, CHAINS)
    return CHAINS[algorithm]
