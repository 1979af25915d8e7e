"""The named models.

A parameter is one number, the name of a vertex or edge attribute, or a mapping from vertices or
edges to numbers.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.factor_graph import assemble
from vicinal.models.model import Model
from vicinal.models.mrf import edge_ends
from vicinal.models.tables import (
    UNEQUAL,
    Clause,
    Dense,
    Diagonal,
    Pool,
    Table,
    Weights,
    infeasible,
    require_values,
)
from vicinal.topologies.graph import Topology
from vicinal.topologies.loading import load
from vicinal.wording import quoted

# Beyond this, rounding in a sum of logarithms would show in the probabilities.
MAX_STRENGTH = 1e6

Parameter = float | str | Mapping[Any, float]
Made = TypeVar("Made")


def coloring(graph: Any, q: int) -> Model:
    """Uniform proper colourings. A vertex with the attribute `colors` may take only those."""
    topology, pool = load(graph), Pool()
    weights = [Weights(np.zeros(require_values(q, "coloring")))] * topology.n
    lists = {v: attrs["colors"] for v, attrs in topology.attrs.items() if "colors" in attrs}
    require_memory(f"{len(lists):,} lists of {q:,} colours", 32 * len(lists) * int(q))
    for vertex, colors in lists.items():
        logs = np.full(q, -np.inf)
        logs[_checked_colors(colors, q, topology.labels[vertex])] = 0.0
        weights[vertex] = pool.weights(logs)
    tables: list[Table] = [UNEQUAL] * topology.edge_count
    notes = [f"colour lists on {len(lists):,} of the vertices"] if lists else []
    return Model(topology, weights, tables, f"coloring:q={q}", notes)


def hardcore(graph: Any, fugacity: Parameter = 1.0) -> Model:
    """Independent sets (value 1 is in the set), weighted by `fugacity` for each member."""
    topology = load(graph)
    tables: list[Table] = [Dense(np.array([[0.0, 0.0], [0.0, -np.inf]]))] * topology.edge_count
    name = _name("hardcore", fugacity=fugacity)
    return Model(topology, _per_vertex(topology, "fugacity", fugacity, _member), tables, name)


def dominating_set(graph: Any, fugacity: Parameter = 1.0) -> Model:
    """Sets that hold each vertex or a neighbour of it, weighted by `fugacity` for each member.

    The model's network joins the vertices that are at most two hops apart.
    """
    topology = load(graph)
    weights = _per_vertex(topology, "fugacity", fugacity, _member)
    closed = ((v, *topology.neighbors(v).tolist()) for v in range(topology.n))
    clauses = [(scope, Clause((0,) * len(scope))) for scope in closed]
    name = _name("dominating-set", fugacity=fugacity)
    model = assemble(topology.labels, weights, clauses, name, topology.name)
    model.topology.attrs, model.topology.shape = topology.attrs, topology.shape
    model.topology.notes = [*topology.notes, "vertices two hops apart are joined as well"]
    return model


def ising(graph: Any, beta: Parameter, field: Parameter = 0.0) -> Model:
    """Values 0 and 1 are the spins -1 and +1, with weight exp(Σ beta·s·s' + Σ field·s)."""
    topology = load(graph)
    weights = _per_vertex(topology, "field", field, lambda h: Weights(np.array([-h, _strength(h)])))
    tables = _per_edge(topology, "beta", beta, lambda b: Diagonal(_strength(b), -b))
    return Model(topology, weights, tables, _name("ising", beta=beta, field=field))


def potts(graph: Any, q: int, beta: Parameter) -> Model:
    """`q` values, with a factor exp(beta) for each edge whose ends agree."""
    topology = load(graph)
    weights = [Weights(np.zeros(require_values(q, "potts")))] * topology.n
    tables = _per_edge(topology, "beta", beta, lambda b: Diagonal(_strength(b)))
    return Model(topology, weights, tables, _name("potts", q=q, beta=beta))


def _checked_colors(colors: Any, q: int, label: Any) -> list[int]:
    listed = list(colors) if np.iterable(colors) and not isinstance(colors, str) else [colors]
    for color in listed:
        if isinstance(color, bool) or not isinstance(color, int | np.integer) or not 0 <= color < q:
            raise InputError(
                f"the colors of vertex {label!r} must be whole numbers from 0 to {q - 1} "
                f"(q = {q}), got {quoted(color)}"
            )
    if not listed:
        raise infeasible(f"vertex {label!r} has an empty list of colors")
    return listed


def _member(fugacity: float) -> Weights:
    if fugacity < 0:
        raise ValueError("must not be negative")
    return Weights(np.array([0.0, math.log(fugacity) if fugacity else -np.inf]))


def _strength(value: float) -> float:
    if abs(value) > MAX_STRENGTH:
        raise ValueError(f"must be within ±{MAX_STRENGTH:,.0f}")
    return value


def _per_vertex(
    topology: Topology, name: str, parameter: Parameter, make: Callable[[float], Weights]
) -> list[Weights]:
    make = cache(make)
    if isinstance(parameter, str):
        values = [topology.attrs.get(v, {}).get(parameter) for v in range(topology.n)]
    elif isinstance(parameter, Mapping):
        by_number = {topology.number(label, name): value for label, value in parameter.items()}
        values = [by_number.get(vertex) for vertex in range(topology.n)]
    else:
        return [_made(make, parameter, name)] * topology.n
    return [
        _made(make, value, f"{_source(name, parameter)} of vertex {label!r}")
        for label, value in zip(topology.labels, values, strict=True)
    ]


def _per_edge(
    topology: Topology, name: str, parameter: Parameter, make: Callable[[float], Table]
) -> list[Table]:
    make = cache(make)
    if not isinstance(parameter, str | Mapping):
        return [_made(make, parameter, name)] * topology.edge_count
    by_edge = _by_edge(topology, name, parameter) if isinstance(parameter, Mapping) else {}
    tables = []
    for u, v in topology.edges.tolist():
        edge = topology.labels[u], topology.labels[v]
        if isinstance(parameter, str):
            value = topology.edge_attrs.get((u, v), {}).get(parameter)
        else:
            value = by_edge.get((u, v))
        tables.append(_made(make, value, f"{_source(name, parameter)} of edge {edge!r}"))
    return tables


def _by_edge(topology: Topology, name: str, given: Mapping[Any, float]) -> dict[Any, float]:
    by_edge = {}
    for edge, value in given.items():
        if (key := tuple(sorted(edge_ends(topology, edge, name)))) in by_edge:
            raise InputError(f"{name} has edge {edge!r} in both directions; give it once")
        by_edge[key] = value
    return by_edge


def _made(make: Callable[[float], Made], value: Any, what: str) -> Made:
    if value is None:
        raise InputError(f"{what} is missing")
    try:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError("must be a finite number")
        return make(float(value))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{what} {error}, got {quoted(value)}") from None


def _source(name: str, parameter: Parameter) -> str:
    return f"{name}: the attribute {parameter!r}" if isinstance(parameter, str) else name


def _name(kind: str, **parameters: Parameter) -> str:
    texts = {k: "varying" if isinstance(v, Mapping) else v for k, v in parameters.items()}
    return f"{kind}:" + ",".join(f"{key}={text}" for key, text in texts.items())
