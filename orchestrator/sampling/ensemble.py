"""Many chains of one model, running on the emulator and read between rounds."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vicinal.draws import digest
from vicinal.errors import InputError, NodeFailed
from vicinal.limits import require_memory
from vicinal.models.model import Model
from vicinal.models.tables import Integers
from vicinal.nodes.protocol import MESSAGE_LIMIT
from vicinal.nodes.samplers import programs
from vicinal.nodes.samplers.block import DROP_TWINS, REPORT, Recipe, State
from vicinal.nodes.samplers.packing import Packing
from vicinal.nodes.samplers.share import Share, frozen
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.options import Options
from vicinal.orchestrator.results.run import Run
from vicinal.orchestrator.sampling import placing
from vicinal.orchestrator.sampling.dealing import share_of
from vicinal.orchestrator.sampling.settings import BLOCK, Settings
from vicinal.orchestrator.sampling.snapshot import Snapshot
from vicinal.topologies.structure import class_count, color_classes
from vicinal.transport.codec import encode

_CALL_S = 0.1  # that a block which is alone runs between chances to stop it
_STARTS = "vicinal.nodes.samplers.kernels.starts"

Progress = Callable[[int], None]


@dataclass(frozen=True)
class Starts:
    """Chains start from the one row of `init` or a row each, or else at random. Twins likewise."""

    chains: int
    init: Integers | None = None
    twins: Integers | None = None

    def packed(self, packing: Packing) -> State:
        given = {"values": self.init, "twins": self.twins}
        if self.init is not None and 1 < len(self.init) < self.chains:  # checking added chains
            given["values"] = self.init[np.arange(self.chains) % len(self.init)]
        return {k: frozen(packing.pack(v.T)) for k, v in given.items() if v is not None}


class Ensemble:
    """On a network whose nodes are the model's vertices."""

    def __init__(self, model: Model, recipe: Recipe, twins: bool, mode: str, network: Network):
        self.model, self.network = model, network
        self.chains, self.has_twins = recipe.packing.chains, twins
        self._recipe, self._mode = recipe, mode
        self._round = 0
        self._twin_rounds: int | None = None if twins else 0  # how many, once they are dropped

    def advance(self, round: int) -> Snapshot:
        """Run until the chains have taken this many steps, and read them."""
        network = self.network
        if round > self._round:
            self._run_to(round)
            self._round = round
        # A chain of the user's own may emit things too.
        now = [told for at, _, told in network.events if at == network.round and "_numbers" in told]
        network.events.clear()
        snapshot = self._snapshot(now)
        if self._twin_rounds is None and not (snapshot.unmet.any() or network.crashed):
            network.tell_all(DROP_TWINS)
            self._twin_rounds = round + 1
        return snapshot

    def stop(self) -> Run:
        run = self.network.stop()
        run.stats["mode"] = self._mode
        return run

    def _run_to(self, round: int) -> None:
        self.network.step(round - self._round - 1)
        self.network.tell_all(REPORT)
        self.network.step(1)

    def _snapshot(self, reports: list[State]) -> Snapshot:
        labels, reported = self.model.topology.labels, np.zeros(self.model.topology.n, bool)
        for report in reports:
            reported[report["_numbers"]] = True
        down = np.flatnonzero(~reported).tolist()
        stores = self.network.stores if down else {}
        for vertex in down:
            if not (store := stores.get(label := labels[vertex])):
                problem = f"vertex {label!r} died before it had any values"
                raise NodeFailed(problem, vertex=label, round=self._round)
            reports.append(store | {"_numbers": np.array([vertex])})
        return Snapshot(self._round, reports, down, self._recipe.packing)


class BlockEnsemble(Ensemble):
    """On a network whose nodes are blocks. No fault strikes, so every message is delivered."""

    def __init__(self, *arguments: Any, whole: Share, progress: Progress | None) -> None:
        super().__init__(*arguments)
        self._progress = progress
        self._stride = 1 + int(1e8 * _CALL_S / placing.round_cost(whole, self._recipe))
        degrees = whole.vertices["degree"]
        classes = np.zeros_like(degrees) if whole.classes is None else whole.classes
        self._messages = np.bincount(classes, degrees).astype(np.int64).tolist()  # in each turn

    def stop(self) -> Run:
        run, graph, rounds = super().stop(), self.model.topology, self._round
        with_twins = self._sent(
            rounds if self._twin_rounds is None else min(self._twin_rounds, rounds)
        )
        sent = self._sent(rounds)
        plain, twinned = (len(encode(bytes(self._recipe.message_size(t)))) for t in (False, True))
        run.stats |= {
            "rounds": rounds,
            "sent": sent,
            "delivered": sent,
            "bytes": with_twins * twinned + (sent - with_twins) * plain,
            "vertices": graph.n,
            "edges": graph.edge_count,
            "links": "trunk",
        }
        return run

    def _sent(self, rounds: int) -> int:
        sweeps, turns = divmod(rounds, len(self._messages))
        return sweeps * sum(self._messages) + sum(self._messages[:turns])

    def _run_to(self, round: int) -> None:
        network, reached = self.network, self._round
        if network.topology.n > 1:
            return super()._run_to(round)
        while reached < round:
            started, rounds = time.perf_counter(), min(self._stride, round - reached)
            if (reached := reached + rounds) == round:
                network.tell_all(REPORT)
            network.tell_all(reached)
            network.step(1)
            pace = _CALL_S / (time.perf_counter() - started)
            if rounds == self._stride:
                self._stride = max(int(rounds * min(pace, 16)), 1)
            if self._progress:
                self._progress(reached)


@contextmanager
def launch_ensemble(
    model: Model, settings: Settings, starts: Starts, progress: Progress | None = None
) -> Iterator[Ensemble]:
    """`model` is a folded one."""
    chain, graph, twins = settings.chain, model.topology, starts.twins is not None
    classes = color_classes(graph) if chain.by_classes else None
    whole = share_of(model, settings.seed, chain.proposes, classes)
    recipe, mode = recipe_of(model, settings, starts.chains), placing.mode_of(graph, settings)
    start = starts.packed(recipe.packing)
    options: dict[str, Any] = settings.network | {"progress": progress}
    options |= {"params": {"recipe": recipe}, "preload": [programs.__name__]}
    program: Any = programs.vertex_sampler
    if chain.built_in:
        options["preload"] += [chain.step_module, *[_STARTS] * ("values" not in start)]
    if mode == BLOCK:
        options |= {"mode": None, "links": None}
        _require_fit(recipe.message_size(twins), Options.checked(options))
    if not chain.built_in:
        sizes = [model.sizes[graph.neighbors(v)].tolist() for v in range(graph.n)]
        dealt, program = (
            placing.deal_to_vertices(graph, whole, start, sizes=sizes),
            programs.own_sampler,
        )
        options["params"]["step"] = settings.own_step()
    elif mode != BLOCK:
        dealt = placing.deal_to_vertices(graph, whole, start)
        options = placing.task_options(graph, options, twins)
    elif options["faults"] or options.get("on_failure") == "continue":
        from vicinal.nodes.samplers.judged_block import JudgedBlock

        dealt, program = replace(graph, attrs={}, edge_attrs={}), JudgedBlock(whole, recipe, start)
        options |= {"params": None, "links": "trunk", "allow_shared": True}
    else:
        workers = placing.worker_count(whole, recipe, options, settings.rounds)
        dealt, program = (
            placing.deal_to_blocks(graph, whole, start, workers),
            programs.block_sampler,
        )
        options |= {"mode": "process", "workers": None} if workers else {"workers": 0}
        options |= {"max_message_bytes": 2**31 - 1, "progress": progress if dealt.n > 1 else None}
    with Network(dealt, program, **options) as network:
        arguments = model, recipe, twins, mode, network
        if program is programs.block_sampler:
            yield BlockEnsemble(*arguments, whole=whole, progress=progress)
        else:
            yield Ensemble(*arguments)


def recipe_of(model: Model, settings: Settings, chains: int) -> Recipe:
    chain, packing = settings.chain, Packing.of(chains, model.sizes.max())
    return Recipe(
        step_module=chain.step_module,
        packing=packing,
        offer_words=chain.offer_words(packing.words, packing.groups),
        classes=class_count(model.topology) if chain.by_classes else 1,
        n=model.topology.n,
        shared_secret=digest(settings.seed, "shared"),
        activation=settings.activation or 1.0,
        stale=settings.on_missing == "stale",
        report_start=settings.rounds == 0,
    )


def _require_fit(size: int, options: Options) -> None:
    """A limit that the user set holds in blocks too, whose messages no `Node` sees."""
    if (
        options.max_message_bytes != MESSAGE_LIMIT
        and len(encode(bytes(size))) > options.max_message_bytes
    ):
        raise InputError(
            f"a message of {size:,} bytes is over the limit of {options.max_message_bytes:,}; "
            "raise max_message_bytes"
        )


def require_room(model: Model, settings: Settings, chains: int, twins: bool = False) -> None:
    graph, chain, packing = model.topology, settings.chain, Packing.of(chains, model.sizes.max())
    words = packing.words * (1 + twins) + chain.offer_words(packing.words, packing.groups)
    message = 8 * (words if chain.built_in else chains)
    unpacked = chains * (max(packing.width // 8, 1) + 4 + 3 * twins)
    per_vertex, per_slot = 6 * message + unpacked + 200, 50 + 100 * chain.proposes
    in_blocks = placing.mode_of(graph, settings) == BLOCK
    if settings.network["faults"] or not in_blocks:
        per_vertex += 3000 if in_blocks else 12000
        per_slot += 3 * message + 400  # as received, as decoded, and in its row
    members = sum(len(scope) ** 2 for scope, _ in model.factors)
    require_memory(
        f"sampling {chains:,} chains on {graph.n:,} vertices",
        graph.n * per_vertex + len(graph.indices) * per_slot + 100 * members + 64 * chains,
    )
