"""Gives each vertex its own part of a model, as attributes of the topology."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from vicinal.models.model import Model
from vicinal.models.tables import Diagonal, Integers, Table, Weights
from vicinal.topologies.graph import Topology


def deal(model: Model, init: Integers | None, classes: list[int] | None) -> Topology:
    """Equal weights and tables become one read-only array, which a worker stores once."""
    graph = model.topology
    weights, table = cache(_weights), cache(_table)
    attrs: dict[int, dict[str, Any]] = {}
    for vertex in range(graph.n):
        around = model.around(vertex)
        attrs[vertex] = own = {
            "number": vertex,
            "weights": weights(model.weights[vertex]),
            "tables": [table(model.tables[edge])[other < vertex] for other, edge in around],
        }
        if init is not None:
            own["init"] = _read_only(init[:, vertex])
        if classes is not None:
            by_class = defaultdict(list)
            for other, _ in around:
                by_class[classes[other]].append(graph.labels[other])
            own |= {"class": classes[vertex], "neighbors_by_class": dict(by_class)}
    return replace(graph, attrs=attrs, edge_attrs={})


def _weights(weights: Weights) -> tuple[np.ndarray, ...]:
    """The logarithms of the law, the allowed values and, unless they are even, its running sum."""
    logs = weights.logs - weights.logs.max()
    running = np.cumsum(np.exp(logs[weights.support]))
    cumulative = np.empty(0) if weights.even else running / running[-1]
    return tuple(map(_read_only, (logs - np.log(running[-1]), weights.support, cumulative)))


def _table(table: Table) -> list[tuple[Any, float, bool]]:
    """For the lower end and the higher: the table, its peak, and whether to transpose it."""
    if isinstance(table, Diagonal):
        return [(float(table.same - table.different), table.peak - table.different, False)] * 2
    logs = _read_only(table.logs)
    return [(logs, table.peak, False), (logs, table.peak, True)]


def _read_only(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
