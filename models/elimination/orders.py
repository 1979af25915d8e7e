"""The search for an order in which the variables can be summed out through small tables.

It counts steps and not seconds, so that a model gets the same order on every machine.
"""

import heapq
import math
import random
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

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
    sizes = [len(own.support) for own in model.weights]
    free = [vertex for vertex, size in enumerate(sizes) if size > 1]
    if len(free) > MAX_VARIABLES:
        return None
    scopes, entries = [], 0.0
    for scope, _ in model.terms():
        scopes.append(scope)
        entries += count_states([sizes[vertex] for vertex in scope])
        if entries > limit:
            return None
    search = _Search(Topology.from_edges(range(len(sizes)), linked_pairs(scopes)), sizes)
    outward = search.cuthill_mckee(free)
    best = min(search.priced(order, limit) for order in (free, outward[::-1]))
    if best.entries > _ENTRIES_PER_STEP * len(free) / 16 and search.may_be_narrow(outward, limit):
        best = search.improved(best, free, limit)
    return None if best.entries > limit else best.vertices


class _Search:
    def __init__(self, graph: Topology, sizes: list[int]) -> None:
        self._around = [graph.neighbors(vertex).tolist() for vertex in range(graph.n)]
        self._sizes = sizes
        self._random = random.Random(0).random

    def cuthill_mckee(self, vertices: list[int]) -> list[int]:
        """Breadth first, low degrees first. scipy's breaks ties differently on some processors."""

        def by_degree(some: Iterable[int]) -> list[int]:
            return sorted(some, key=lambda vertex: len(self._around[vertex]))

        order: list[int] = []
        seen: set[int] = set()
        for root in by_degree(vertices):
            queue = [] if root in seen else [root]
            seen.add(root)
            for vertex in queue:
                queue += (fresh := by_degree(v for v in self._around[vertex] if v not in seen))
                seen.update(fresh)
            order += queue
        return order

    def priced(self, order: list[int], limit: float) -> Order:
        place = {vertex: index for index, vertex in enumerate(order)}
        inherited: dict[int, set[int]] = defaultdict(set)
        total = 0.0
        for index, vertex in enumerate(order):
            scope = {*inherited.pop(vertex, ()), *self._around[vertex]}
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
        graph = {vertex: inside.intersection(self._around[vertex]) for vertex in vertices}
        ties = {vertex: self._random() for vertex in vertices}

        def score(vertex: int) -> tuple[float, float, int]:
            near = graph[vertex]
            if self._table_size(vertex, near) > limit:
                fill = math.inf
            elif weighted:
                fill = sum(size_of(u) * sum(map(size_of, near - graph[u] - {u})) for u in near)
            else:
                fill = sum(len(near - graph[u]) for u in near) - len(near)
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
