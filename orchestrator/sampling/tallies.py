"""Aggregates the shared coins of edges and factors from the tallies of all who flipped them."""

from collections import defaultdict

from vicinal.errors import NodeFailed
from vicinal.models.model import Model
from vicinal.orchestrator.results.coins import EdgeCoins, Flips
from vicinal.orchestrator.sampling.ensemble import Snapshot
from vicinal.wording import vertices_named


def count_coins(model: Model, now: Snapshot, must_agree: bool) -> EdgeCoins:
    """Faults can keep a vertex from flipping; then the one that flipped most is counted."""
    graph, coins = model.topology, EdgeCoins()
    tallies: dict[int, list[list[int]]] = defaultdict(list)  # edges by number, and then factors
    for vertex, store in enumerate(now.stores):
        if "tallies" in store:
            numbers = [edge for _, edge in model.around(vertex)]
            numbers += [graph.edge_count + factor for factor in model.factors_of.get(vertex, ())]
            for number, tally in zip(numbers, store["tallies"].tolist(), strict=True):
                tallies[number].append(tally)
    scopes = [*graph.edges.tolist(), *(scope for scope, _ in model.factors)] if tallies else []
    for number, seen in sorted(tallies.items()):
        key = tuple(graph.labels[vertex] for vertex in scopes[number])
        if must_agree and min(seen) != max(seen):
            problem = f"{vertices_named(graph, scopes[number])} disagree on their shared coins"
            raise NodeFailed(problem, vertex=key[0], round=now.round)
        flips, passes, _ = max(seen)
        if flips:
            before = coins.get(key, Flips(0, 0))  # several factors may have one scope
            coins[key] = Flips(before.flips + flips, before.passes + passes)
    return coins
