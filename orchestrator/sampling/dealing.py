"""Gives each vertex its own part of a model, and its secrets, as attributes of the topology."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from vicinal import draws
from vicinal.models.model import Model
from vicinal.models.tables import ONES, Clause, Dense, Diagonal, Table, Weights
from vicinal.nodes.samplers.layout import EdgeShare, FactorShare, Share
from vicinal.topologies.graph import Topology


def shares_of(model: Model, seed: int) -> list[Share]:
    """Equal weights and tables become one read-only array, which a worker stores once."""
    graph, keys = model.topology, draws.label_keys(model.topology.labels)
    secrets = draws.vertex_stream(draws.digest(seed, "chains"), keys).tolist()
    stream = draws.digest(seed, "edge coins")
    edge_secrets = draws.edge_stream(stream, keys[graph.owners], keys[graph.indices])
    if model.factors:  # an edge that is only there to carry a factor's messages has no coin
        edge_secrets[np.array([table == ONES for table in model.tables])[model.edge_of_slot]] = 0
    weights, edge, factors = cache(_weights), cache(_edge), _factors(model, seed)
    return [
        Share(
            secrets[vertex],
            *weights(own),
            [edge(model.tables[number])[other < vertex] for other, number in model.around(vertex)],
            _read_only(edge_secrets[graph.indptr[vertex] : graph.indptr[vertex + 1]]),
            factors.get(vertex, []),
        )
        for vertex, own in enumerate(model.weights)
    ]


def deal(graph: Topology, **by_vertex: Any) -> Topology:
    """Each keyword becomes an attribute."""
    attrs = {
        vertex: {
            name: _read_only(values[vertex]) if isinstance(values, np.ndarray) else values[vertex]
            for name, values in by_vertex.items()
        }
        for vertex in range(graph.n)
    }
    return replace(graph, attrs=attrs, edge_attrs={})


def class_attributes(graph: Topology, classes: list[int]) -> dict[str, list[Any]]:
    """What a vertex needs to take turns by colour classes."""
    around = []
    for vertex in range(graph.n):
        by_class = defaultdict(list)
        for other in graph.neighbors(vertex).tolist():
            by_class[classes[other]].append(graph.labels[other])
        around.append(dict(by_class))
    return {"class": classes, "neighbors_by_class": around}


def _weights(weights: Weights) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The logarithms of the law, the allowed values and, unless they are even, its running sum."""
    logs = weights.logs - weights.logs.max()
    running = np.cumsum(np.exp(logs[weights.support]))
    cumulative = np.empty(0) if weights.even else running / running[-1]
    logs -= np.log(running[-1])
    return _read_only(logs), _read_only(weights.support), _read_only(cumulative)


def _edge(table: Table) -> list[EdgeShare]:
    """For the lower end and the higher."""
    if isinstance(table, Diagonal):
        gain = float(table.same - table.different)
        return [EdgeShare(gain, table.peak - table.different)] * 2
    # Each end reads a column at a time, so each gets the table with its columns in one piece.
    return [EdgeShare(_read_only(logs), table.peak) for logs in (table.logs.T, table.logs)]


def _factors(model: Model, seed: int) -> dict[int, list[FactorShare]]:
    """By vertex, in the order of `model.factors_of`."""
    shares = defaultdict(list)
    logs_of = cache(lambda table: _read_only(table.logs))
    for number, (scope, table) in enumerate(model.factors):
        logs = logs_of(table) if isinstance(table, Dense) else None
        forbidden = _read_only(np.array(table.forbidden)) if isinstance(table, Clause) else None
        secret, members = draws.digest(seed, "factor coins", number), np.array(scope)
        for axis, vertex in enumerate(scope):
            ports = np.searchsorted(model.topology.neighbors(vertex), members)
            ports[axis] = -1
            shares[vertex].append(
                FactorShare(logs, forbidden, table.peak, _read_only(ports), secret)
            )
    return shares


def _read_only(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
