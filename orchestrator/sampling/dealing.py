"""Lays a model out as the share of all its vertices, with their secrets."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import draws
from vicinal.arrays import firsts_of, spans
from vicinal.models.model import Model
from vicinal.models.tables import Clause, Dense, Floats, Weights
from vicinal.nodes.samplers.records import (
    BY_ODDS,
    BY_REJECTION,
    BY_WEIGHTS,
    FACTOR,
    LAW,
    MEMBER,
    SLOT,
    TABLE,
    VERTEX,
)
from vicinal.nodes.samplers.share import Laws, Records, Share, frozen

_MILD = 600  # a product whose logarithm stays within this neither overflows nor underflows
_PAIRS_PER_VALUE = 32  # rejection compares pairs of attracting neighbours, in vector registers


def share_of(model: Model, seed: int, coins: bool = False, classes: Any = None) -> Share:
    """`model` is a folded one. Equal weights and tables are stored once."""
    graph, keys = model.topology, draws.label_keys(model.topology.labels)
    arrays: list[Floats] = []
    laws = _laws(model.distinct_weights.items)
    tables = _EdgeTables(model, arrays)
    factors, members, factor_owners = _factors(model, seed, arrays)
    vertices, slots = np.zeros(graph.n, VERTEX), np.empty(len(graph.indices), SLOT)
    slots["row"], slots["table"] = graph.indices, tables.of_slot
    vertices["secret"] = draws.vertex_stream(draws.digest(seed, "chains"), keys)
    vertices["law"] = model.distinct_weights.numbers
    vertices["slots"], vertices["degree"] = graph.indptr[:-1], graph.degrees
    vertices["factor_count"] = np.bincount(factor_owners, minlength=graph.n)
    vertices["factors"] = firsts_of(vertices["factor_count"])
    _pick_kernels(vertices, laws, tables, factor_owners[factors["array"] > 0])
    share = Share(
        numbers=np.arange(graph.n, dtype=np.int32),
        vertices=vertices,
        slots=slots,
        laws=laws,
        tables=tables.records,
        odds=tables.odds,
        factors=factors,
        members=members,
        arrays=arrays,
        coin_secrets=coin_secrets(model, seed) if coins else None,
        classes=classes,
        neighbor_classes=None if classes is None else classes[graph.indices],
    )
    return frozen(share)


def coin_secrets(model: Model, seed: int) -> draws.Keys:
    graph, keys = model.topology, draws.label_keys(model.topology.labels)
    stream = draws.digest(seed, "edge coins")
    secrets = draws.edge_stream(stream, keys[graph.owners], keys[graph.indices])
    if model.factors:  # an edge that is only there to carry a factor's messages has no coin
        tables = model.flat_tables
        secrets[~tables.joins[tables.numbers][model.edge_of_slot]] = 0
    return secrets


def _laws(weights: list[Weights]) -> Laws:
    records, logs = np.zeros(len(weights), LAW), np.concatenate([own.logs for own in weights])
    q = records["q"] = np.array([len(own.logs) for own in weights])
    starts = records["start"] = firsts_of(q)
    logs -= np.repeat(np.maximum.reduceat(logs, starts), q)
    allowed = np.flatnonzero(logs > -np.inf)
    counts = records["allowed"] = np.add.reduceat(logs > -np.inf, starts)
    records["even"] = np.add.reduceat(logs == 0, starts) == counts
    logs -= np.repeat(np.log(np.add.reduceat(np.exp(logs), starts)), q)
    chances = np.exp(logs)
    with np.errstate(all="ignore"):
        second = np.where(q > 1, logs.take(starts + 1, mode="clip"), -np.inf)
        records["odds"] = np.exp(logs[starts] - second)
    support, cumulative = np.zeros(len(logs), np.uint16), np.zeros(len(logs))
    places, running = spans(starts, starts + counts), np.cumsum(chances[allowed])
    support[places] = allowed - np.repeat(starts, counts)
    cumulative[places] = running - np.repeat(np.append(0, running)[firsts_of(counts)], counts)
    return Laws(records, logs, chances, support, cumulative)


def _add_array(arrays: list[Floats], logs: Floats) -> tuple[int, int]:
    """Gives its number, and the bytes of each half."""
    logs = logs - logs.max()
    arrays.append(np.array([logs, np.exp(logs)], order="C"))
    return len(arrays), logs.nbytes


def _range_of(logs: Floats) -> float:
    return float(np.ptp(logs[logs > -np.inf]))


class _EdgeTables:
    """Each distinct table, and a second time if it looks different from the higher end."""

    def __init__(self, model: Model, arrays: list[Floats]) -> None:
        items, numbers = model.distinct_tables
        self._graph = graph = model.topology
        dense = {at: table.logs for at, table in enumerate(items) if isinstance(table, Dense)}
        turned = [at for at, logs in dense.items() if not np.array_equal(logs, logs.T)]
        self.records = records = np.zeros(len(items) + len(turned), TABLE)
        flat = model.flat_tables
        records["gain"][: len(items)] = np.where(flat.is_dense, 0.0, flat.same - flat.different)
        gain = records["gain"]
        with np.errstate(over="ignore"):
            self.odds = np.exp(np.column_stack([gain, -gain]))
        records["same"], records["different"] = np.minimum(self.odds, 1).T
        self.ranges = np.where(gain > -np.inf, np.abs(gain), 0)  # of the finite logarithms
        # A vertex reads the row of its neighbour's value, which is a column at the lower end.
        facing = {at: logs.T for at, logs in dense.items()}
        facing |= {place: dense[at] for place, at in enumerate(turned, len(items))}
        for place, logs in facing.items():
            shape = (8 * logs.shape[1], len(logs) - 1)
            records[place] = (0, 0, 0, *_add_array(arrays, logs), *shape)
            self.ranges[place] = _range_of(logs)
            if logs.shape == (2, 2):
                with np.errstate(all="ignore"):
                    self.odds[place] = np.exp(logs[:, 0] - logs[:, 1])
        self.of_slot: Any = 0 if len(items) < 2 else numbers[model.edge_of_slot]
        if turned:
            from_above = np.arange(len(items))
            from_above[turned] = len(items) + np.arange(len(turned))
            self.of_slot = np.where(
                graph.owners < graph.indices, self.of_slot, from_above[self.of_slot]
            )

    def summed(self, by_table: NDArray[Any]) -> NDArray[Any]:
        """Over each vertex's edges."""
        graph = self._graph
        if len(by_table) < 2 or not by_table.any():
            return graph.degrees * by_table[:1].sum()
        return np.bincount(graph.owners, by_table[self.of_slot], graph.n)


def _factors(model: Model, seed: int, arrays: list[Floats]) -> tuple[Records, Records, Any]:
    """An entry for each vertex of each factor, by vertex; their members; and those vertices."""
    own = np.zeros(len(model.factors), FACTOR)
    strides: list[int] = []
    lasts: list[int] = []
    known: dict[Dense, tuple[int, int]] = {}
    for number, (scope, table) in enumerate(model.factors):
        if isinstance(table, Clause):
            strides += [0] * len(scope)
            lasts += table.forbidden
        elif isinstance(table, Dense):
            if table not in known:
                known[table] = _add_array(arrays, table.logs)
            own["array"][number], own["size"][number] = known[table]
            strides += arrays[known[table][0] - 1].strides[1:]
            lasts += [q - 1 for q in table.logs.shape]
    own["secret"] = draws.counter_keys(draws.digest(seed, "factor coins"), len(own))
    sizes = own["member_count"] = np.array([len(scope) for scope, _ in model.factors], np.int64)
    scopes = np.fromiter(chain.from_iterable(scope for scope, _ in model.factors), np.int64)
    entries = np.argsort(scopes, kind="stable")
    numbers, firsts = np.repeat(np.arange(len(own)), sizes)[entries], firsts_of(sizes)
    factors, owners = own[numbers], scopes[entries]
    factors["own_axis"], factors["members"] = entries - firsts[numbers], firsts_of(sizes[numbers])
    places = spans(firsts[numbers], firsts[numbers] + sizes[numbers])
    members, graph = np.zeros(len(places), MEMBER), model.topology
    if len(places):
        viewers, others = np.repeat(owners, sizes[numbers]), scopes[places]
        ports = graph.slots(viewers, others) - graph.indptr[viewers]
        members["port"] = np.where(viewers == others, -1, ports)
        members["stride"], members["last"] = np.array(strides)[places], np.array(lasts)[places]
    return factors, members, owners


def _pick_kernels(vertices: Records, laws: Laws, tables: _EdgeTables, in_tables: Any) -> None:
    """By the shape of each vertex's tables. `in_tables` are in a factor that is no clause."""
    finite = np.where(laws.logs > -np.inf, laws.logs, 0)
    law_ranges = -np.minimum.reduceat(finite, laws.records["start"])
    gain, law = tables.records["gain"], vertices["law"]
    mild = vertices["mild"] = law_ranges[law] + tables.summed(tables.ranges) < _MILD
    dense = tables.summed(tables.records["array"] > 0) + vertices["factor_count"]
    diagonal, attracts = dense == 0, tables.summed(gain > 0) > 0
    vertices["diagonal"], vertices["attracts"] = diagonal, attracts
    if laws.records["q"].max() <= 2:
        mild[in_tables] = False
        vertices["kernel"] = np.where(mild, BY_ODDS, BY_WEIGHTS)
        return
    degrees = vertices["degree"].astype(np.int64)
    few_pairs = degrees**2 <= _PAIRS_PER_VALUE * (laws.records["allowed"][law] + degrees)
    bounded = few_pairs & (tables.summed(np.maximum(gain, 0)) < _MILD)
    vertices["kernel"] = np.where(diagonal & (bounded | ~attracts), BY_REJECTION, BY_WEIGHTS)
