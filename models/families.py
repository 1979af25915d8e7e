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
from vicinal.models.model import Model, infeasible
from vicinal.models.tables import UNEQUAL, Dense, Diagonal, Pool, Table, Weights, require_values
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

    def weights(value: float) -> Weights:
        if value < 0:
            raise ValueError("must not be negative")
        return Weights(np.array([0.0, math.log(value) if value else -np.inf]))

    topology = load(graph)
    tables: list[Table] = [Dense(np.array([[0.0, 0.0], [0.0, -np.inf]]))] * topology.edge_count
    name = _name("hardcore", fugacity=fugacity)
    return Model(topology, _per_vertex(topology, "fugacity", fugacity, weights), tables, name)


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
        values = [parameter.get(label) for label in topology.labels]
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
    tables = []
    for u, v in topology.edges.tolist():
        edge = topology.labels[u], topology.labels[v]
        if isinstance(parameter, str):
            value = topology.edge_attrs.get((u, v), {}).get(parameter)
        else:
            value = parameter.get(edge, parameter.get(edge[::-1]))
        tables.append(_made(make, value, f"{_source(name, parameter)} of edge {edge!r}"))
    return tables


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
