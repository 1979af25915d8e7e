"""Aggregates the shared coins of edges and factors from the tallies of all who flipped them."""

from typing import Any

import numpy as np

from vicinal.errors import NodeFailed
from vicinal.models.model import Model
from vicinal.orchestrator.results.coins import EdgeCoins, Flips
from vicinal.orchestrator.sampling.snapshot import Snapshot
from vicinal.wording import vertices_named


def count_coins(model: Model, now: Snapshot, must_agree: bool) -> EdgeCoins:
    """Faults can keep a vertex from flipping; then the one that flipped most is counted."""
    graph, coins = model.topology, EdgeCoins()
    tallies = np.concatenate([now.joined("edge_tallies"), now.joined("factor_tallies")])
    if not len(tallies):
        return coins
    # Edges go by their numbers, and factors follow them.
    edges = model.edge_of_slot[graph.slots_of(now.numbers)]
    of_vertex = model.factors_of
    factors = [f for v in now.numbers.tolist() for f in of_vertex.get(v, ())] if of_vertex else []
    numbers = np.concatenate([edges, graph.edge_count + np.array(factors, np.int64)])
    order = np.lexsort((tallies[:, 1], tallies[:, 0], numbers))
    tallies, numbers = tallies[order], numbers[order]
    most = tallies[np.flatnonzero(np.diff(numbers, append=-1))]
    scopes: list[Any] = [*graph.edges.tolist(), *(scope for scope, _ in model.factors)]
    if must_agree and (disputed := (tallies != most[numbers]).any(axis=1)).any():
        scope = scopes[numbers[disputed.argmax()]]
        problem = f"{vertices_named(graph, scope)} disagree on their shared coins"
        raise NodeFailed(problem, vertex=graph.labels[scope[0]], round=now.round)
    label = list(graph.labels).__getitem__
    for scope, (flips, passes) in zip(scopes, most[:, :2].tolist(), strict=True):
        if flips:
            key = tuple(map(label, scope))
            if len(key) > 2 and (before := coins.get(key)):  # several factors may have one scope
                flips, passes = flips + before.flips, passes + before.passes
            coins[key] = Flips(flips, passes)
    return coins
