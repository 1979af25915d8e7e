"""Launches the chains of a model as a network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vicinal.draws import digest
from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.model import Model
from vicinal.models.tables import Integers
from vicinal.nodes.protocol import MESSAGE_LIMIT
from vicinal.nodes.samplers import programs
from vicinal.nodes.samplers.block import Recipe, State
from vicinal.nodes.samplers.packing import Packing
from vicinal.nodes.samplers.share import frozen
from vicinal.orchestrator.network import Network
from vicinal.orchestrator.options import Options
from vicinal.orchestrator.sampling import placing
from vicinal.orchestrator.sampling.dealing import share_of
from vicinal.orchestrator.sampling.ensemble import BlockEnsemble, Ensemble, Progress
from vicinal.orchestrator.sampling.settings import BLOCK, Settings
from vicinal.topologies.structure import class_count, color_classes
from vicinal.transport.codec import encode

_STARTS = "vicinal.nodes.samplers.kernels.starts"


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
    kernels = [chain.step_module, *[_STARTS] * ("values" not in start)] * chain.built_in
    params: dict[str, Any] = {"recipe": recipe}
    options |= {"params": params, "preload": [programs.__name__, *kernels]}
    program: Any
    if mode != BLOCK:
        program, extra = programs.vertex_sampler, {}
        if not chain.built_in:
            program, params["step"] = programs.own_sampler, settings.own_step()
            extra["sizes"] = [model.sizes[graph.neighbors(v)].tolist() for v in range(graph.n)]
        dealt = placing.deal_to_vertices(graph, whole, start, **extra)
        options = placing.task_options(graph, options, twins)
    else:
        _require_fit(recipe.message_size(twins), Options.checked(options | {"mode": None}))
        options |= {"mode": None, "links": None}
        if placing.is_judged(options):
            from vicinal.nodes.samplers.judged_block import JudgedBlock

            program, dealt = (
                JudgedBlock(whole, recipe, start),
                replace(graph, attrs={}, edge_attrs={}),
            )
            options |= {"params": None, "links": "trunk", "allow_shared": True}
        else:
            workers, threads = placing.workers_and_threads(whole, recipe, options, settings.rounds)
            dealt = placing.deal_to_blocks(graph, whole, start, workers)
            options |= {"mode": "process", "workers": None} if workers else {"workers": 0}
            program, options["max_message_bytes"] = programs.block_sampler, 2**31 - 1
            if dealt.n == 1:
                program, params["threads"], options["progress"] = (
                    programs.lone_sampler,
                    threads,
                    None,
                )
    with Network(dealt, program, **options) as network:
        arguments = model, recipe, twins, mode, network
        if program in (programs.block_sampler, programs.lone_sampler):
            yield BlockEnsemble(*arguments, whole=whole, progress=progress)
        else:
            yield Ensemble(*arguments)


def recipe_of(model: Model, settings: Settings, chains: int) -> Recipe:
    chain, packing = settings.chain, Packing.of(chains, model.sizes.max())
    return Recipe(
        step_module=chain.step_module,
        packing=packing,
        offer=chain.offer,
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
    message = (
        Recipe(packing, offer=chain.offer).message_size(twins) if chain.built_in else 8 * chains
    )
    unpacked = chains * (max(packing.width // 8, 1) + 4 + 3 * twins)
    per_vertex, per_slot = 6 * message + unpacked + 200, 50 + 100 * chain.proposes
    in_blocks = placing.mode_of(graph, settings) == BLOCK
    if placing.is_judged(settings.network) or not in_blocks:
        per_vertex += 3000 if in_blocks else 12000
        per_slot += 3 * message + 400  # as received, as decoded, and in its row
    members = sum(len(scope) ** 2 for scope, _ in model.factors)
    require_memory(
        f"sampling {chains:,} chains on {graph.n:,} vertices",
        graph.n * per_vertex + len(graph.indices) * per_slot + 100 * members + 64 * chains,
    )
