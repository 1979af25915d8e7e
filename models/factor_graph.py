"""Models from factors on any number of variables."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.model import Model
from vicinal.models.tables import (
    ONES,
    Clause,
    Factor,
    Floats,
    Pool,
    Table,
    Weights,
    checked_logs,
    infeasible,
    require_values,
)
from vicinal.topologies.builder import checked_label
from vicinal.topologies.graph import Label, Topology
from vicinal.wording import quoted, vertices_named

MAX_LINKS = 2**23  # pairs of variables that share a factor, counted for each factor
_BYTES_PER_LINK = 250

Given = tuple[tuple[int, ...], Floats | Clause]  # a scope in any order, and its logarithms


class FactorGraph(Model):
    """Any model. Two variables are neighbours in its network if they share a factor.

    `variables` maps each name to its number of values. `factors` lists pairs of a scope and a
    table, which has an axis for each variable of the scope.
    """

    def __init__(self, variables: Mapping[Label, int], factors: Iterable[Any] = ()) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise InputError(
                f"variables must map each name to its number of values, got {quoted(variables)}"
            )
        if isinstance(factors, Mapping):
            factors = factors.items()
        if not np.iterable(factors):
            raise InputError(f"factors must be a list of (scope, table), got {quoted(factors)}")
        labels = list(map(checked_label, variables))
        sizes = [require_values(q, f"variable {label!r}") for label, q in variables.items()]
        numbers = {label: number for number, label in enumerate(labels)}
        given = [_checked(i, factor, numbers, sizes) for i, factor in enumerate(factors)]
        model = assemble(labels, even_weights(sizes), given, "FactorGraph", "factor graph")
        super().__init__(model.topology, model.weights, model.tables, model.name, [], model.factors)


def _checked(index: int, factor: Any, numbers: dict[Label, int], sizes: list[int]) -> Given:
    if not isinstance(factor, tuple | list) or len(factor) != 2:
        raise InputError(f"factor {index} must be a pair (scope, table), got {quoted(factor)}")
    names, entries = factor
    if not isinstance(names, tuple | list | range | np.ndarray):
        raise InputError(
            f"factor {index}: a scope is a tuple of variables, such as ('a',), got {quoted(names)}"
        )
    what, scope = f"factor {index} on {quoted(tuple(names))}", []
    for name in names:
        try:
            scope.append(numbers[name])
        except (KeyError, TypeError):
            raise InputError(f"{what}: there is no variable {quoted(name)}") from None
        if scope[-1] in scope[:-1]:
            raise InputError(f"{what} names variable {name!r} twice")
    logs = checked_logs(entries, len(scope), what)
    if logs.shape != (shape := tuple(sizes[vertex] for vertex in scope)):
        raise InputError(f"{what} needs a table of shape {shape}, got {logs.shape}")
    return tuple(scope), logs


def even_weights(sizes: list[int]) -> list[Weights]:
    require_memory("the variables' values", 8 * sum(set(sizes)))
    by_size = {q: Weights(np.zeros(q)) for q in set(sizes)}
    return [by_size[q] for q in sizes]


def assemble(
    labels: Sequence[Label],
    weights: list[Weights],
    given: Sequence[Given],
    name: str,
    graph_name: str,
) -> Model:
    """Factors on one or two variables multiply into the weights and the edges' tables."""
    links = sum(len(scope) * (len(scope) - 1) // 2 for scope, _ in given)
    if links > MAX_LINKS:
        raise InputError(
            f"{graph_name}: the factors join {links:,} pairs of variables, and the limit is "
            f"{MAX_LINKS:,}; the largest factor has {max(len(s) for s, _ in given):,} variables"
        )
    require_memory(f"the network of {graph_name}", _BYTES_PER_LINK * links)
    graph = Topology.from_edges(labels, linked_pairs(scope for scope, _ in given), name=graph_name)
    pool, weights, factors = Pool(), list(weights), []
    small: dict[tuple[int, ...], Floats] = {}
    for scope, table in map(_ascending, given):
        if len(scope) > 2:
            factors.append(Factor(scope, table if isinstance(table, Clause) else pool.table(table)))
            continue
        if isinstance(table, Clause):
            table = table.at(*np.ix_(*(np.arange(weights[vertex].q) for vertex in scope)))
        scope = scope or (0,)  # a constant may join any variable
        start = weights[scope[0]].logs if len(scope) == 1 else 0.0
        small[scope] = small.get(scope, start) + table
        if small[scope].max() == -np.inf:
            named = vertices_named(graph, scope)
            raise infeasible(f"in {graph_name}, the factors on {named} multiply to zero")
    for scope, logs in small.items():
        if len(scope) == 1:
            weights[scope[0]] = pool.weights(logs)
    tables: list[Table] = [ONES] * graph.edge_count
    pairs = [scope for scope in small if len(scope) == 2]
    for edge, pair in zip(graph.edge_numbers(pairs).tolist(), pairs, strict=True):
        tables[edge] = pool.table(small[pair])
    return Model(graph, weights, tables, name, [], factors)


def linked_pairs(scopes: Iterable[tuple[int, ...]]) -> Any:
    """A row for each two variables of each scope."""
    pairs = [np.empty((0, 2), np.int64)]
    for size, alike in groupby(sorted(scopes, key=len), len):
        columns = np.column_stack(np.triu_indices(size, 1))
        pairs.append(np.array(list(alike), np.int64)[:, columns].reshape(-1, 2))
    return np.concatenate(pairs)


def _ascending(factor: Given) -> Given:
    scope, table = factor
    if sorted(scope) == list(scope):
        return factor
    axes = sorted(range(len(scope)), key=scope.__getitem__)
    if isinstance(table, Clause):
        return tuple(sorted(scope)), Clause(tuple(table.forbidden[axis] for axis in axes))
    return tuple(sorted(scope)), np.transpose(table, axes)
