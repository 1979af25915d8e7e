"""Many chains of one model, running on the emulator and read between rounds."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from vicinal.errors import NodeFailed
from vicinal.models.model import Model
from vicinal.nodes.samplers.block import DROP_TWINS, REPORT, Recipe, State
from vicinal.nodes.samplers.share import Share
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.results.run import Run
from vicinal.orchestrator.sampling.snapshot import Snapshot
from vicinal.transport.codec import encode

_CALL_S = 0.1  # that a block which is alone runs between chances to stop it

Progress = Callable[[int], None]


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
        self._stride = 1  # the rounds of a lone block's next call
        self._call_s = min(_CALL_S, self.network.options.round_timeout / 8)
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
            pace = self._call_s / (time.perf_counter() - started)
            if rounds == self._stride:
                self._stride = max(int(rounds * min(pace, 16)), 1)
            if self._progress:
                self._progress(reached)
