"""The named models.

A parameter is one number, the name of a vertex or edge attribute, or a mapping from vertices or
edges to numbers.
"""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import pairwise
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.factor_graph import assemble
from vicinal.models.grouping import first_places, picked
from vicinal.models.model import Model
from vicinal.models.mrf import named_edges
from vicinal.models.tables import (
    UNEQUAL,
    Clause,
    Dense,
    Diagonal,
    Floats,
    Integers,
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
_STRENGTH = -MAX_STRENGTH, MAX_STRENGTH, f"must be within ±{MAX_STRENGTH:,.0f}"
_RANGES = {"beta": _STRENGTH, "field": _STRENGTH, "fugacity": (0, math.inf, "must not be negative")}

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
    return Model(topology, _per_vertex(topology, "fugacity", fugacity, _members), tables, name)


def dominating_set(graph: Any, fugacity: Parameter = 1.0) -> Model:
    """Sets that hold each vertex or a neighbour of it, weighted by `fugacity` for each member.

    The model's network joins the vertices that are at most two hops apart.
    """
    topology = load(graph)
    weights = _per_vertex(topology, "fugacity", fugacity, _members)
    others, clause = topology.indices.tolist(), cache(lambda size: Clause((0,) * size))
    bounds = enumerate(pairwise(topology.indptr.tolist()))
    closed = (tuple(sorted([vertex, *others[start:end]])) for vertex, (start, end) in bounds)
    clauses = [(scope, clause(len(scope))) for scope in closed]
    name = _name("dominating-set", fugacity=fugacity)
    model = assemble(topology.labels, weights, clauses, name, topology.name)
    model.topology.attrs, model.topology.shape = topology.attrs, topology.shape
    model.topology.notes = [*topology.notes, "vertices two hops apart are joined as well"]
    return model


def ising(graph: Any, beta: Parameter, field: Parameter = 0.0) -> Model:
    """Values 0 and 1 are the spins -1 and +1, with weight exp(Σ beta·s·s' + Σ field·s)."""
    topology = load(graph)
    weights = _per_vertex(topology, "field", field, _spins)
    tables = _per_edge(topology, "beta", beta, lambda b: map(Diagonal, b.tolist(), (-b).tolist()))
    return Model(topology, weights, tables, _name("ising", beta=beta, field=field))


def potts(graph: Any, q: int, beta: Parameter) -> Model:
    """`q` values, with a factor exp(beta) for each edge whose ends agree."""
    topology = load(graph)
    weights = [Weights(np.zeros(require_values(q, "potts")))] * topology.n
    tables = _per_edge(topology, "beta", beta, lambda b: map(Diagonal, b.tolist()))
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


def _members(fugacities: Floats) -> Iterable[Weights]:
    # numpy's logarithm rounds differently on some processors.
    logs = [math.log(fugacity) if fugacity else -np.inf for fugacity in fugacities.tolist()]
    return map(Weights, np.column_stack([np.zeros(len(logs)), logs]))


def _spins(fields: Floats) -> Iterable[Weights]:
    return map(Weights, np.column_stack([-fields, fields]))


def _per_vertex(
    topology: Topology, name: str, parameter: Parameter, make: Callable[[Floats], Iterable[Weights]]
) -> list[Weights]:
    if isinstance(parameter, str):
        values = [topology.attrs.get(v, {}).get(parameter) for v in range(topology.n)]
    elif isinstance(parameter, Mapping):
        values = _placed(parameter, topology.numbers(parameter, name), topology.n)
    else:
        return _made(make, [parameter], name, lambda _: name) * topology.n
    source, labels = _source(name, parameter), topology.labels
    return _made(make, values, name, lambda vertex: f"{source} of vertex {labels[vertex]!r}")


def _per_edge(
    topology: Topology, name: str, parameter: Parameter, make: Callable[[Floats], Iterable[Table]]
) -> list[Table]:
    if isinstance(parameter, str):
        ends = zip(*topology.edges.T.tolist(), strict=True)
        values = [topology.edge_attrs.get(edge, {}).get(parameter) for edge in ends]
    elif isinstance(parameter, Mapping):
        values = _placed(parameter, named_edges(topology, parameter, name)[1], topology.edge_count)
    else:
        return _made(make, [parameter], name, lambda _: name) * topology.edge_count

    def what(edge: int) -> str:
        ends = tuple(topology.labels[end] for end in topology.edges[edge])
        return f"{_source(name, parameter)} of edge {ends!r}"

    return _made(make, values, name, what)


def _placed(given: Mapping[Any, float], places: Integers, count: int) -> list[Any]:
    values = np.full(count, None)
    values[places] = np.fromiter(given.values(), object, len(places))
    return values.tolist()


def _made(
    make: Callable[[Floats], Iterable[Made]],
    values: list[Any],
    name: str,
    what: Callable[[int], str],
) -> list[Made]:
    """One object for all equal values. `what` names the value at a place."""
    low, high, problem = _RANGES[name]
    numbers = _as_floats(values)
    if len(bad := np.flatnonzero(~np.isfinite(numbers) | (numbers < low) | (numbers > high))):
        if values[place := int(bad[0])] is None:
            raise InputError(f"{what(place)} is missing")
        problem = problem if np.isfinite(numbers[place]) else "must be a finite number"
        raise InputError(f"{what(place)} {problem}, got {quoted(values[place])}")
    firsts, kinds = first_places(numbers)
    return picked(list(make(numbers[firsts])), kinds)


def _as_floats(values: list[Any]) -> Floats:
    """NaN for all that no float can hold."""
    if not all(issubclass(kind, Real) for kind in set(map(type, values))):
        values = [value if isinstance(value, Real) else math.nan for value in values]
    try:
        return np.array(values, np.float64)
    except OverflowError:
        return np.array([float(v) if abs(v) <= sys.float_info.max else math.nan for v in values])


def _source(name: str, parameter: Parameter) -> str:
    return f"{name}: the attribute {parameter!r}" if isinstance(parameter, str) else name


def _name(kind: str, **parameters: Parameter) -> str:
    texts = {k: "varying" if isinstance(v, Mapping) else v for k, v in parameters.items()}
    return f"{kind}:" + ",".join(f"{key}={text}" for key, text in texts.items())
