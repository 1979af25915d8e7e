"""A model's weights and tables as an .npz file, each distinct one stored once and exactly."""

from pathlib import Path
from typing import Any

import numpy as np

from vicinal.models.model import Model
from vicinal.models.tables import Dense, Diagonal, Table, Weights
from vicinal.topologies.graph import Topology


def save_tables(path: Path, model: Model) -> None:
    weights = {item: index for index, item in enumerate(dict.fromkeys(model.weights))}
    tables = {item: index for index, item in enumerate(dict.fromkeys(model.tables))}
    arrays = [item.logs for item in weights] + [_as_array(item) for item in tables]
    np.savez_compressed(
        path,
        logs=np.concatenate([array.ravel() for array in arrays]),
        shapes=np.array([(*array.shape, 0)[:2] for array in arrays]),  # 0 columns: a vector
        of_vertex=np.array([weights[item] for item in model.weights]),
        of_edge=np.array([len(weights) + tables[item] for item in model.tables], dtype=np.int64),
    )


def load_tables(path: Path, topology: Topology, name: str, notes: list[str]) -> Model:
    with np.load(path) as file:
        shapes, of_vertex, of_edge = file["shapes"], file["of_vertex"], file["of_edge"]
        pieces = np.split(file["logs"], np.maximum(shapes, 1).prod(axis=1).cumsum()[:-1])
    first_table = of_vertex.max() + 1
    items: list[Any] = [Weights(piece) for piece in pieces[:first_table]]
    for piece, shape in zip(pieces[first_table:], shapes[first_table:], strict=True):
        items.append(Dense(piece.reshape(shape)) if shape[1] else Diagonal(*piece.tolist()))
    return Model(topology, [items[i] for i in of_vertex], [items[i] for i in of_edge], name, notes)


def _as_array(table: Table) -> np.ndarray:
    return table.logs if isinstance(table, Dense) else np.array([table.same, table.different])
