"""The search for an order in which the variables can be summed out through small tables.

It counts steps and not seconds, so that a model gets the same order on every machine.
"""

import heapq
import math
import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from vicinal.models.enumeration import count_states
from vicinal.models.factor_graph import linked_pairs
from vicinal.models.model import Model
from vicinal.topologies.graph import Topology

MAX_TABLE = 2**27  # entries
MAX_ENTRIES = 2**29  # in all tables
MAX_VARIABLES = 2**17  # that have a choice of values
LIMITS = (
    f"{MAX_TABLE:,} entries in a table, {MAX_ENTRIES:,} in all, and {MAX_VARIABLES:,} variables"
)

_NEAR_MISS = 2**10  # other ties may bring an order that is this much too dear within the limits
_FIRST_PART = 2048  # vertices
_ENTRIES_PER_STEP = 2**13  # summing over these takes about as long as a step of min-fill
_MAX_STEPS = 2**15  # of min-fill, in all tries after the first


class Order(NamedTuple):
    entries: float
    vertices: list[int]


_NONE = Order(math.inf, [])


def find_order(model: Model, limit: int = MAX_ENTRIES) -> list[int] | None:
    """The cheapest order found for a folded model's free vertices; None if the model is wide."""
    if np.count_nonzero(model.choices > 1) > MAX_VARIABLES:
        return None
    sizes, free = model.choices.tolist(), np.flatnonzero(model.choices > 1).tolist()
    edges = model.topology.edges[model.flat_tables.joins[model.flat_tables.numbers]]
    scopes = [scope for scope, _ in model.factors]
    entries = sum(count_states([sizes[vertex] for vertex in scope]) for scope in scopes)
    if entries + model.choices[edges].prod(axis=1).sum() > limit:
        return None
    graph = Topology.from_edges(range(len(sizes)), np.concatenate([edges, linked_pairs(scopes)]))
    search = _Search(graph, sizes)
    outward = search.cuthill_mckee(free)
    best = min(search.priced(order, limit) for order in (free, outward[::-1]))
    if best.entries > _ENTRIES_PER_STEP * len(free) / 16 and search.may_be_narrow(outward, limit):
        best = search.improved(best, free, limit)
    return None if best.entries > limit else best.vertices


class _Search:
    def __init__(self, graph: Topology, sizes: list[int]) -> None:
        self._graph, self._sizes = graph, sizes
        self._ends, self._others = graph.indptr.tolist(), graph.indices.data
        self._random = random.Random(0).random

    def _around(self, vertex: int) -> list[int]:
        return self._others[self._ends[vertex] : self._ends[vertex + 1]].tolist()

    def cuthill_mckee(self, vertices: list[int]) -> list[int]:
        """Breadth first, low degrees first. scipy's breaks ties differently on some processors."""
        graph, ends = self._graph, self._ends
        degrees = graph.degrees
        keys = graph.owners.astype(np.int64) * graph.n + degrees[graph.indices]
        others = graph.indices[np.argsort(keys, kind="stable")].data
        order: list[int] = []
        seen = [False] * graph.n
        for root in sorted(vertices, key=degrees.tolist().__getitem__):
            queue = [] if seen[root] else [root]
            seen[root] = True
            for vertex in queue:
                for other in others[ends[vertex] : ends[vertex + 1]]:
                    if not seen[other]:
                        seen[other] = True
                        queue.append(other)
            order += queue
        return order

    def priced(self, order: list[int], limit: float) -> Order:
        place = {vertex: index for index, vertex in enumerate(order)}
        inherited: dict[int, set[int]] = defaultdict(set)
        total = 0.0
        for index, vertex in enumerate(order):
            scope = {*inherited.pop(vertex, ()), *self._around(vertex)}
            scope = {other for other in scope if place[other] > index}
            total += (size := self._table_size(vertex, scope))
            if size > MAX_TABLE or total > limit:
                return _NONE
            if scope:
                inherited[min(scope, key=place.__getitem__)] |= scope
        return Order(total, order)

    def may_be_narrow(self, outward: list[int], limit: int) -> bool:
        """A large model that is wide usually shows it in a small part, and so quickly."""
        count = _FIRST_PART
        while 2 * count <= len(outward):
            if self._min_fill(outward[:count], limit * _NEAR_MISS) is _NONE:
                return False
            count *= 4
        return True

    def improved(self, best: Order, vertices: list[int], limit: int) -> Order:
        """Tries min-fill for as long as that is cheap beside the elimination itself."""
        found = self._min_fill(vertices, limit * _NEAR_MISS)
        uneven, tries = len({self._sizes[vertex] for vertex in vertices}) > 1, 0
        hopeful = found is not _NONE
        while hopeful:
            if found.entries < best.entries:
                best = min(best, self.priced(found.vertices, limit))
            tries += 1
            to_beat = min(best.entries, limit)
            if hopeful := tries * len(vertices) < min(to_beat / _ENTRIES_PER_STEP, _MAX_STEPS):
                found = self._min_fill(vertices, to_beat, weighted=uneven and tries % 2 == 1)
        return best

    def _table_size(self, vertex: int, scope: set[int]) -> float:
        if len(scope) > 64:  # spares a hub the product
            return math.inf
        return self._sizes[vertex] * math.prod(map(self._sizes.__getitem__, scope))

    def _min_fill(self, vertices: list[int], limit: float, weighted: bool = False) -> Order:
        """Each time, the vertex that leaves the fewest new edges among its neighbours."""
        inside, size_of = set(vertices), self._sizes.__getitem__
        graph = {vertex: inside.intersection(self._around(vertex)) for vertex in vertices}
        ties = {vertex: self._random() for vertex in vertices}

        def score(vertex: int) -> tuple[float, float, int]:
            near = graph[vertex]
            if self._table_size(vertex, near) > limit:
                fill = math.inf
            elif weighted:
                fill = sum(size_of(u) * sum(map(size_of, near - graph[u] - {u})) for u in near)
            else:
                fill = sum(map(len, map(near.difference, map(graph.__getitem__, near)))) - len(near)
            return fill, ties[vertex], vertex

        scores = {vertex: score(vertex) for vertex in vertices}
        heap, order, total = sorted(scores.values()), [], 0.0
        while graph:
            vertex = (entry := heapq.heappop(heap))[2]
            if vertex not in graph or scores[vertex] != entry:
                continue
            near = graph.pop(vertex)
            total += self._table_size(vertex, near)
            if total > limit:
                return _NONE
            order.append(vertex)
            changed = set(near)
            for u in near:
                graph[u].remove(vertex)
            for u in near:
                for w in near - graph[u] - {u}:
                    changed |= graph[u] & graph[w]
                    graph[u].add(w)
                    graph[w].add(u)
            for u in changed:
                scores[u] = score(u)
                heapq.heappush(heap, scores[u])
        return Order(total, order)
