"""A model's weights, tables and factors as an .npz file, each stored once and exactly."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.models.model import Model
from vicinal.models.tables import Clause, Dense, Diagonal, Factor, Table, Weights
from vicinal.topologies.graph import Topology


def save_tables(path: Path, model: Model) -> None:
    (weights, of_vertex), (tables, of_edge) = model.distinct_weights, model.distinct_tables
    arrays = [item.logs for item in weights] + [_as_array(item) for item in tables]
    np.savez_compressed(
        path,
        logs=np.concatenate([array.ravel() for array in arrays]),
        shapes=np.array([(*array.shape, 0)[:2] for array in arrays]),  # 0 columns: a vector
        of_vertex=of_vertex.astype(np.int64),
        of_edge=len(weights) + of_edge.astype(np.int64),
        **_factor_arrays(model.factors),
    )


def load_tables(path: Path, topology: Topology, name: str, notes: list[str]) -> Model:
    with np.load(path) as file:
        shapes, of_vertex, of_edge = file["shapes"], file["of_vertex"], file["of_edge"]
        pieces = np.split(file["logs"], np.maximum(shapes, 1).prod(axis=1).cumsum()[:-1])
        stored = {name: file[name] for name in file}
    first_table = of_vertex.max() + 1
    items: list[Any] = [Weights(piece) for piece in pieces[:first_table]]
    for piece, shape in zip(pieces[first_table:], shapes[first_table:], strict=True):
        items.append(Dense(piece.reshape(shape)) if shape[1] else Diagonal(*piece.tolist()))
    weights, tables = [items[i] for i in of_vertex], [items[i] for i in of_edge]
    if (len(weights), len(tables)) != (topology.n, topology.edge_count):
        raise ValueError("it belongs to another graph")
    factors = _factors(stored, weights) if "scopes" in stored else []
    return Model(topology, weights, tables, name, notes, factors)


def _factor_arrays(factors: list[Factor]) -> dict[str, Any]:
    """A clause's entries are the values that it forbids."""
    if not factors:
        return {}
    tables = {item: index for index, item in enumerate(dict.fromkeys(t for _, t in factors))}
    entries = [t.forbidden if isinstance(t, Clause) else _as_array(t).ravel() for t in tables]
    return {
        "scopes": np.concatenate([scope for scope, _ in factors]),
        "scope_ends": np.cumsum([len(scope) for scope, _ in factors]),
        "of_factor": np.array([tables[table] for _, table in factors]),
        "entries": np.concatenate(entries),
        "entry_ends": np.cumsum(list(map(len, entries))),
        "is_clause": np.array([isinstance(table, Clause) for table in tables]),
    }


def _factors(stored: dict[str, Any], weights: list[Weights]) -> list[Factor]:
    entries = np.split(stored["entries"], stored["entry_ends"][:-1])

    @cache
    def table(index: int, *shape: int) -> Clause | Dense:
        if stored["is_clause"][index]:
            return Clause(tuple(map(int, entries[index])))
        return Dense(entries[index].reshape(shape))

    scopes = (tuple(s.tolist()) for s in np.split(stored["scopes"], stored["scope_ends"][:-1]))
    return [
        Factor(scope, table(index, *(weights[vertex].q for vertex in scope)))
        for scope, index in zip(scopes, stored["of_factor"].tolist(), strict=True)
    ]


def _as_array(table: Table) -> np.ndarray:
    return table.logs if isinstance(table, Dense) else np.array([table.same, table.different])
