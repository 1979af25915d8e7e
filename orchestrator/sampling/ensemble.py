"""Many chains of one model, running on the emulator and read between rounds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from vicinal.errors import NodeFailed
from vicinal.limits import require_memory
from vicinal.models.chains import Chain
from vicinal.models.model import Model
from vicinal.models.tables import Integers
from vicinal.nodes.samplers.packing import unpack, value_type, width_for, word_count
from vicinal.nodes.samplers.program import sampler
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.sampling.dealing import deal
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.topologies.structure import color_classes

Progress = Callable[[int], None]


@dataclass(frozen=True)
class Starts:
    """The first `given` chains start from the rows of `init` in turn; `drawn` more at random."""

    init: Integers | None
    given: int
    drawn: int
    disperse: bool = False

    @property
    def chains(self) -> int:
        return self.given + self.drawn


@dataclass(frozen=True)
class Snapshot:
    round: int
    states: Integers  # a row per chain
    turns: Integers  # per vertex: the rounds so far in which it was free to move
    down: list[int]  # crashed vertices, whose values are those they last held


class Ensemble:
    def __init__(self, model: Model, starts: Starts, network: Network) -> None:
        self.model = model
        self.starts = starts
        self.network = network

    def advance(self, round: int) -> Snapshot:
        """Run until the chains have taken this many steps, and read them."""
        network, graph = self.network, self.model.topology
        if steps := round - network.round:
            network.step(steps - 1)
            network.tell_all("report")
            network.step(1)
        reports = {label: values for at, label, values in network.events if at == round}
        network.events.clear()
        stores = network.stores if len(reports) < graph.n else {}
        width = width_for(self.model.sizes.max())
        states = np.empty((self.starts.chains, graph.n), value_type(width), order="F")
        turns, down = np.empty(graph.n, dtype=np.int64), []
        for vertex, label in enumerate(graph.labels):
            if not (report := reports.get(label) or stores.get(label)):
                problem = f"vertex {label!r} died before it had any values"
                raise NodeFailed(problem, vertex=label, round=round)
            if label not in reports:
                down.append(vertex)
            states[:, vertex] = unpack(report["values"], len(states), width)
            turns[vertex] = report["turns"]
        return Snapshot(round, states, turns, down)


@contextmanager
def launch_ensemble(
    model: Model, settings: Settings, starts: Starts, progress: Progress | None = None
) -> Iterator[Ensemble]:
    """`model` is a folded one."""
    chain = settings.chain
    arguments: dict[str, Any] = chain.arguments(settings.activation)
    classes = color_classes(model.topology) if chain.by_classes else None
    if classes:
        arguments["classes"] = max(classes) + 1
    params = {
        "step_module": chain.step_module,
        "arguments": arguments,
        "width": width_for(model.sizes.max()),
        "stale": settings.on_missing == "stale",
        "given": starts.given,
        "drawn": starts.drawn,
        "disperse": starts.disperse,
        "report_start": settings.rounds == 0,
    }
    with Network(
        deal(model, starts.init, classes),
        sampler,
        params=params,
        preload=[chain.step_module, sampler.__module__],
        progress=progress,
        **settings.network,
    ) as network:
        yield Ensemble(model, starts, network)


def require_room(model: Model, chain: Chain, chains: int) -> None:
    graph, width = model.topology, width_for(model.sizes.max())
    state = 8 * word_count(chains, width)
    message = 2 * state + chains // 8 if chain.proposes else state
    in_flight = 2 * message * len(graph.indices)  # as received, and as decoded or buffered
    gathered = graph.n * (5 * state + chains * (2 * max(width // 8, 1) + 4))
    working = 64 * chains + 8000 * graph.n + 400 * len(graph.indices)
    require_memory(
        f"sampling {chains:,} chains on {graph.n:,} vertices", in_flight + gathered + working
    )
