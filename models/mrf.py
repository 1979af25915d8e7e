"""A model from a user's own tables."""

from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.models.factor_graph import even_weights
from vicinal.models.grouping import Indices, by_identity, picked
from vicinal.models.model import Model
from vicinal.models.tables import (
    ONES,
    Distinct,
    Floats,
    Table,
    checked_stacks,
    pooled_tables,
    pooled_weights,
)
from vicinal.topologies.graph import Topology
from vicinal.topologies.loading import load


class MRF(Model):
    """Any pairwise model.

    `unary` maps a vertex to the weights of its values, and `pairwise` maps an edge (u, v) to a
    table whose rows are u's values. Either may be one array that serves everywhere. Whatever is
    left out is all ones.
    """

    def __init__(self, graph: Any, unary: Any = None, pairwise: Any = None) -> None:
        topology = load(graph)
        weights, sizes = np.full(topology.n, None), np.zeros(topology.n, np.int64)
        if unary is not None:
            vertices, found, shapes = _weights(topology, unary)
            weights[vertices], sizes[vertices] = picked(*found), shapes[:, 0]
        bare = sizes == 0
        tables = _tables(topology, {} if pairwise is None else pairwise, sizes)
        if not sizes.all():
            raise InputError(
                f"vertex {topology.labels[int(sizes.argmin())]!r} has neither weights nor a table, "
                "so its number of values is unknown; give it weights in unary"
            )
        weights[bare] = even_weights(sizes[bare].tolist())
        super().__init__(topology, weights.tolist(), tables)


def _weights(topology: Topology, unary: Any) -> tuple[Indices, Distinct, Indices]:
    """The vertices that have any, their weights, and the shapes of those."""
    if not isinstance(unary, Mapping):
        return np.arange(topology.n), *_read([unary], 1, pooled_weights, lambda _: "unary")
    labels = list(unary)
    return topology.numbers(labels, "unary"), *_read(
        list(unary.values()), 1, pooled_weights, lambda i: f"the weights of vertex {labels[i]!r}"
    )


def _tables(topology: Topology, pairwise: Any, sizes: Indices) -> list[Table]:
    """Also fills in the sizes that are still 0."""
    if isinstance(pairwise, Mapping):
        given, (ends, edges) = list(pairwise.values()), named_edges(topology, pairwise, "pairwise")
    else:
        ends, edges = topology.edges, np.arange(topology.edge_count)
        given = [pairwise] * topology.edge_count

    def what(place: int) -> str:
        return f"the table of edge {tuple(topology.labels[end] for end in ends[place])!r}"

    (items, numbers), shapes = _read(given, 2, pooled_tables, what)
    vertices, firsts = np.unique(ends, return_index=True)
    sizes[vertices] = np.where(sizes[vertices], sizes[vertices], shapes.ravel()[firsts])
    if len(wrong := np.argwhere(sizes[ends] != shapes)):
        place, vertex = wrong[0, 0], ends[*wrong[0]]
        raise InputError(
            f"{what(place)} has shape {tuple(shapes[place].tolist())}, but vertex "
            f"{topology.labels[vertex]!r} has {sizes[vertex]} values"
        )
    turned = ends[:, 0] > ends[:, 1]
    wanted, places = np.unique(numbers[turned], return_inverse=True)
    numbers[turned] = len(items) + places
    items += [items[number].T for number in wanted.tolist()]
    of_edge = np.full(topology.edge_count, -1)
    of_edge[edges] = numbers
    return picked([*items, ONES], of_edge)


def _read(
    given: list[Any],
    dimensions: int,
    pooled: Callable[[Floats], Distinct],
    what: Callable[[int], str],
) -> tuple[Distinct, Indices]:
    """A user's arrays, and their shapes. One that stands in many places is checked once."""
    firsts, which = by_identity(given)
    arrays = picked(given, firsts)
    items: list[Any] = []
    numbers, shapes = np.empty(len(arrays), np.int32), np.empty((len(arrays), dimensions), np.int64)
    for places, logs in checked_stacks(arrays, dimensions, lambda number: what(firsts[number])):
        found = pooled(logs)
        numbers[places], shapes[places] = len(items) + found.numbers, logs.shape[1:]
        items += found.items
    return Distinct(items, numbers[which]), shapes[which]


def named_edges(topology: Topology, keys: Collection[Any], where: str) -> tuple[Indices, Indices]:
    """For edges that a user named, each once: the numbers of their ends, and their own."""
    if not all(issubclass(kind, tuple) for kind in set(map(type, keys))) or {*map(len, keys)} - {2}:
        key = next(key for key in keys if not isinstance(key, tuple) or len(key) != 2)
        raise InputError(f"{where}: a key is a pair of vertices, got {key!r}")
    ends = topology.numbers(list(chain.from_iterable(keys)), where).reshape(-1, 2)
    if (absent := (edges := topology.edge_numbers(ends)) < 0).any():
        raise InputError(f"{where}: {topology.name} has no edge {list(keys)[absent.argmax()]!r}")
    if len(twice := np.flatnonzero(np.bincount(edges)[edges] > 1)):
        key = list(keys)[twice[-1]]
        raise InputError(f"{where} has edge {key!r} in both directions; give it once")
    return ends, edges
