"""A model from a user's own tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.models.model import Model
from vicinal.models.tables import ONES, Pool, Table, Weights, checked_logs
from vicinal.topologies.graph import Topology
from vicinal.topologies.loading import load


class MRF(Model):
    """Any pairwise model.

    `unary` maps a vertex to the weights of its values, and `pairwise` maps an edge (u, v) to a
    table whose rows are u's values. Either may be one array that serves everywhere. Whatever is
    left out is all ones.
    """

    def __init__(self, graph: Any, unary: Any = None, pairwise: Any = None) -> None:
        topology, pool = load(graph), Pool()
        weights = _weights(topology, unary, pool)
        tables = _tables(topology, pairwise, weights, pool)
        if missing := [vertex for vertex in range(topology.n) if vertex not in weights]:
            raise InputError(
                f"vertex {topology.labels[missing[0]]!r} has neither weights nor a table, "
                "so its number of values is unknown; give it weights in unary"
            )
        super().__init__(
            topology,
            [weights[vertex] for vertex in range(topology.n)],
            [tables.get((u, v), ONES) for u, v in topology.edges.tolist()],
        )


def _weights(topology: Topology, unary: Any, pool: Pool) -> dict[int, Weights]:
    if unary is None:
        return {}
    if not isinstance(unary, Mapping):
        return dict.fromkeys(range(topology.n), pool.weights(checked_logs(unary, 1, "unary")))
    return {
        topology.number(label, "unary"): pool.weights(
            checked_logs(entries, 1, f"the weights of vertex {label!r}")
        )
        for label, entries in unary.items()
    }


def _tables(
    topology: Topology, pairwise: Any, weights: dict[int, Weights], pool: Pool
) -> dict[tuple[int, int], Table]:
    """Also gives even weights to the vertices that have a table but no weights yet."""
    labels = topology.labels
    if pairwise is None:
        return {}
    if not isinstance(pairwise, Mapping):
        pairwise = {(labels[u], labels[v]): pairwise for u, v in topology.edges.tolist()}
    tables: dict[tuple[int, int], Table] = {}
    # One array on every edge is checked once. Keeping it here keeps its id from being reused.
    read: dict[int, tuple[Table, tuple[int, ...], Any]] = {}
    for edge, entries in pairwise.items():
        u, v = edge_ends(topology, edge, "pairwise")
        what = f"the table of edge {edge!r}"
        if id(entries) not in read:
            logs = checked_logs(entries, 2, what)
            read[id(entries)] = pool.table(logs), logs.shape, entries
        table, shape, _ = read[id(entries)]
        for vertex, q in zip((u, v), shape, strict=True):
            if vertex not in weights:
                weights[vertex] = pool.weights(np.zeros(q))
            if weights[vertex].q != q:
                raise InputError(
                    f"{what} has shape {shape}, but vertex {labels[vertex]!r} has "
                    f"{weights[vertex].q} values"
                )
        if (key := (min(u, v), max(u, v))) in tables:
            raise InputError(f"pairwise has edge {edge!r} in both directions; give one table")
        tables[key] = table if u < v else table.T
    return tables


def edge_ends(topology: Topology, edge: Any, where: str) -> tuple[int, int]:
    """The numbers of the ends of an edge that a user named."""
    if not isinstance(edge, tuple) or len(edge) != 2:
        raise InputError(f"{where}: a key is a pair of vertices, got {edge!r}")
    u, v = (topology.number(label, where) for label in edge)
    if topology.slot(u, v) is None:
        raise InputError(f"{where}: {topology.name} has no edge {edge!r}")
    return u, v
