"""Many chains of one model, running on the emulator and read between rounds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import NodeFailed
from vicinal.limits import require_memory
from vicinal.models.chains import Chain
from vicinal.models.model import Model
from vicinal.models.tables import Integers
from vicinal.nodes.samplers.packing import pack, unpack, value_type, width_for, word_count
from vicinal.nodes.samplers.program import sampler
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.sampling.dealing import class_attributes, deal, shares_of
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.topologies.structure import color_classes

MOST_SOCKETS = 256  # with more edges, twins run on trunks unless the user says otherwise

Progress = Callable[[int], None]


@dataclass(frozen=True)
class Starts:
    """Chains start from the rows of `init` in turn, or else at random. Twins have a row each."""

    chains: int
    init: Integers | None = None
    twins: Integers | None = None


class Differences(NamedTuple):
    """How many values differ from their twins'."""

    by_chain: NDArray[np.int64]
    by_vertex: NDArray[np.int64]


@dataclass(frozen=True)
class Snapshot:
    round: int
    stores: list[dict[str, Any]]  # by vertex
    down: list[int]  # crashed vertices, whose stores are those they last held
    chains: int
    width: int

    @cached_property
    def states(self) -> Integers:
        """A row for each chain."""
        states = np.empty((self.chains, len(self.stores)), value_type(self.width), order="F")
        for vertex, store in enumerate(self.stores):
            states[:, vertex] = unpack(store["values"], self.chains, self.width)
        return states

    @cached_property
    def turns(self) -> Integers:
        """For each vertex, the rounds so far in which it was free to move."""
        return np.array([store["turns"] for store in self.stores])

    @cached_property
    def differences(self) -> Differences:
        found = Differences(np.zeros(self.chains, np.int64), np.zeros(len(self.stores), np.int64))
        for vertex, store in enumerate(self.stores):
            if store["twins"] is not None:
                differs = unpack(store["values"] ^ store["twins"], self.chains, self.width) != 0
                found.by_chain[:] += differs
                found.by_vertex[vertex] = np.count_nonzero(differs)
        return found

    @property
    def unmet(self) -> NDArray[np.bool_]:
        """For each chain, whether its twin differs at any vertex."""
        return self.differences.by_chain > 0

    @property
    def met_in(self) -> int:
        """The round in which the last pair met, if all have."""
        return max(store["last_apart"] for store in self.stores) + 1


class Ensemble:
    def __init__(self, model: Model, starts: Starts, network: Network) -> None:
        self.model = model
        self.chains, self.has_twins = starts.chains, starts.twins is not None
        self.network = network

    def advance(self, round: int) -> Snapshot:
        """Run until the chains have taken this many steps, and read them."""
        network, labels = self.network, self.model.topology.labels
        if steps := round - network.round:
            network.step(steps - 1)
            network.tell_all("report")
            network.step(1)
        # A chain of the user's own may emit things too.
        reports = {v: told for at, v, told in network.events if at == round and "twins" in told}
        network.events.clear()
        kept = network.stores if len(reports) < len(labels) else {}
        stores = [reports.get(label) or kept.get(label) or {} for label in labels]
        for label in (label for label, store in zip(labels, stores, strict=True) if not store):
            problem = f"vertex {label!r} died before it had any values"
            raise NodeFailed(problem, vertex=label, round=round)
        down = [vertex for vertex, label in enumerate(labels) if label not in reports]
        return Snapshot(round, stores, down, self.chains, width_for(self.model.sizes.max()))


@contextmanager
def launch_ensemble(
    model: Model, settings: Settings, starts: Starts, progress: Progress | None = None
) -> Iterator[Ensemble]:
    """`model` is a folded one."""
    chain, graph, width = settings.chain, model.topology, width_for(model.sizes.max())
    arguments: dict[str, Any] = chain.arguments(settings.activation)
    attributes: dict[str, Any] = {"share": shares_of(model, settings.seed)}
    if starts.init is not None:
        attributes["init"] = starts.init.T
    if starts.twins is not None:
        attributes["twins"] = np.array([pack(column, width) for column in starts.twins.T])
    if chain.by_classes:
        classes = color_classes(graph).tolist()
        arguments["classes"] = max(classes) + 1
        attributes |= class_attributes(graph, classes)
    if not chain.built_in:
        attributes["sizes"] = [model.sizes[graph.neighbors(v)].tolist() for v in range(graph.n)]
    params = {
        "step": chain.step_module if chain.built_in else settings.own_step(),
        "arguments": arguments,
        "chains": starts.chains,
        "width": width,
        "stale": settings.on_missing == "stale",
        "report_start": settings.rounds == 0,
    }
    with Network(
        deal(graph, **attributes),
        sampler,
        params=params,
        preload=[*[chain.step_module] * chain.built_in, sampler.__module__],
        progress=progress,
        **_placed(settings.network, graph.edge_count, starts),
    ) as network:
        yield Ensemble(model, starts, network)


def _placed(network: dict[str, Any], edges: int, starts: Starts) -> dict[str, Any]:
    """Twins may run for thousands of rounds, and a socket costs time in each, used or not."""
    left_to_us = network.get("links") is None and network.get("mode") != "process"
    if starts.twins is not None and edges > MOST_SOCKETS and left_to_us and not network["faults"]:
        return network | {"links": "trunk"}
    return network


def require_room(model: Model, chain: Chain, chains: int, twins: bool = False) -> None:
    graph, width = model.topology, width_for(model.sizes.max())
    state = 8 * word_count(chains, width) if chain.built_in else 8 * chains
    message = (2 * state + chains // 8 if chain.proposes else state) + twins * state
    in_flight = 2 * message * len(graph.indices)  # as received, and as decoded or buffered
    gathered = graph.n * (5 * state + chains * (2 * max(width // 8, 1) + 4))
    of_twins = twins * graph.n * (5 * state + 2 * chains)
    members = sum(len(scope) ** 2 for scope, _ in model.factors)
    working = 64 * chains + 8000 * graph.n + 400 * len(graph.indices) + 64 * members
    require_memory(
        f"sampling {chains:,} chains on {graph.n:,} vertices",
        in_flight + gathered + of_twins + working,
    )
