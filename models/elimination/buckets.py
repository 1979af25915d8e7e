"""Sums a model's variables out in a given order, and then goes back through them.

Here a value is its *place* among the vertex's allowed values, and a table's axes stand in the
order of elimination.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from vicinal import draws
from vicinal.limits import require_memory
from vicinal.models.model import Model
from vicinal.models.tables import Floats, Integers, allowed_logs, infeasible
from vicinal.wording import vertices_named

_PIECE = 2**16  # entries of a large table that are made at a time; they stay in the cache
_DRAWN_AT_ONCE = 2**20  # values × chains

Scope = tuple[int, ...]


@dataclass(eq=False)
class _Bucket:
    """All that depends on one vertex once the earlier ones are summed out."""

    vertex: int
    tables: list[tuple[Scope, Any]] = field(default_factory=list)  # each starts with the vertex
    children: list["_Bucket"] = field(default_factory=list)  # whose sums are among those tables
    rest: Scope = ()  # the later vertices in its tables
    sums: Floats = field(init=False)  # over the vertex, for all values of the rest


class Elimination:
    def __init__(self, model: Model, order: list[int]) -> None:
        """`model` is a folded one, and `order` has the vertices with a choice of values."""
        self._model = model
        self._sizes = [len(own.support) for own in model.weights]
        self._buckets = {vertex: _Bucket(vertex) for vertex in order}
        self._fill({vertex: index for index, vertex in enumerate(order)})
        fixed = (own for own in model.weights if len(own.support) == 1)
        constants = [float(own.logs.max()) for own in fixed]
        for bucket in self._buckets.values():
            self._sum_out(bucket)
            if bucket.rest:
                self._buckets[bucket.rest[0]].tables.append((bucket.rest, bucket.sums))
            else:
                constants.append(float(bucket.sums))
        self.log_partition = math.fsum(constants)

    def draw(self, out: Integers, stream: int) -> None:
        """Fill each row of `out` with an independent sample, which depends on `stream` alone."""
        keys = draws.counter_keys(stream, len(out))
        out[...] = 0
        for vertex, rows, weights in self.conditionals(out):
            running = np.cumsum(weights, axis=0)
            points = draws.uniforms(keys[rows], vertex) * running[-1]
            if running.shape[1] == 1:
                out[rows, vertex] = running[:, 0].searchsorted(points, side="right")
            else:
                out[rows, vertex] = (running <= points).sum(axis=0)
        for vertex, own in enumerate(self._model.weights):
            if len(own.support) < own.q:
                out[:, vertex] = own.support[out[:, vertex]]

    def conditionals(self, places: Integers) -> Iterator[tuple[int, slice, Floats]]:
        """Last vertex first: some rows, and the weights of its values given the later vertices.

        The weights have a column for each row, or one for all if they depend on no vertex.
        """
        for vertex, bucket in reversed(self._buckets.items()):
            step = _DRAWN_AT_ONCE // self._sizes[vertex] if bucket.rest else max(len(places), 1)
            for first in range(0, len(places), step):
                rows, logs = slice(first, first + step), np.zeros((1, 1))
                for scope, table in bucket.tables:
                    found = table[:, *(places[rows, other] for other in scope[1:])]
                    logs = logs + found.reshape(len(found), -1)
                yield vertex, rows, np.exp(logs - logs.max(axis=0))

    def marginals(self) -> list[Floats]:
        kept = sum(bucket.sums.nbytes for bucket in self._buckets.values())
        require_memory("the exact marginals", kept // 2)
        marginals = [1.0 * (own.logs > -np.inf) for own in self._model.weights]
        laws: dict[_Bucket, Floats] = {}  # of a bucket's rest
        for vertex, bucket in reversed(self._buckets.items()):
            scopes = {(vertex,), *(child.rest for child in bucket.children)}
            found = self._project(bucket, laws.pop(bucket, np.ones(())), scopes)
            laws |= {child: found[child.rest] for child in bucket.children}
            marginals[vertex][self._model.weights[vertex].support] = found[vertex,]
        return [marginal / marginal.sum() for marginal in marginals]

    def _fill(self, place: dict[int, int]) -> None:
        """Give each table to its earliest vertex, and see that the sums will fit in memory."""
        weights = self._model.weights
        allowed = cache(allowed_logs)
        for scope, table in self._model.terms():
            axes = sorted(range(len(scope)), key=lambda axis: place[scope[axis]])
            logs = allowed(table, *(weights[vertex] for vertex in scope)).transpose(axes)
            self._buckets[scope[axes[0]]].tables.append((tuple(scope[a] for a in axes), logs))
        entries = 0
        for vertex, bucket in self._buckets.items():
            bucket.tables.append(((vertex,), weights[vertex].logs[weights[vertex].support]))
            scopes = [scope for scope, _ in bucket.tables] + [c.rest for c in bucket.children]
            bucket.rest = tuple(sorted(set().union(*scopes) - {vertex}, key=place.__getitem__))
            entries += math.prod(self._shape(bucket.rest))
            if bucket.rest:
                self._buckets[bucket.rest[0]].children.append(bucket)
        require_memory("elimination", 8 * entries)

    def _sum_out(self, bucket: _Bucket) -> None:
        bucket.sums = np.empty(self._shape(bucket.rest))
        for index, logs in self._pieces(bucket):
            peak = np.maximum(logs.max(axis=0), -1e300)  # finite even where all weights are zero
            logs -= peak
            with np.errstate(divide="ignore"):
                bucket.sums[index] = np.log(np.exp(logs, out=logs).sum(axis=0)) + peak
        if bucket.sums.max() == -np.inf:
            involved = [bucket]
            for one in involved:
                involved += one.children
            vertices = sorted({*bucket.rest, *(one.vertex for one in involved)})
            named = vertices_named(self._model.topology, vertices)
            raise infeasible(f"no values of {named} satisfy all their constraints")

    def _project(self, bucket: _Bucket, law: Floats, scopes: set[Scope]) -> dict[Scope, Floats]:
        """The laws of some scopes of a bucket, from the law of its rest."""
        axes = (bucket.vertex, *bucket.rest)
        found = {scope: np.zeros(self._shape(scope)) for scope in scopes}
        views = [self._aligned(scope, table, axes) for scope, table in found.items()]
        for index, logs in self._pieces(bucket):
            logs -= np.maximum(bucket.sums[index], -1e300)
            joint = np.exp(logs, out=logs)
            joint *= law[index]
            for view in views:
                part = _part(view, index)
                others = [axis for axis, size in enumerate(part.shape) if size == 1]
                # Summing one contiguous block is several times faster than many short axes.
                moved = np.moveaxis(joint, others, range(len(others))).reshape(-1, part.size)
                part += (np.ones(len(moved)) @ moved).reshape(part.shape)
        return found

    def _pieces(self, bucket: _Bucket) -> Iterator[tuple[tuple[int, ...], Floats]]:
        """The product of a bucket's tables, for each value of the first few of its rest."""
        axes = (bucket.vertex, *bucket.rest)
        q, *shape = self._shape(axes)
        split = 0
        while q * math.prod(shape[split + 1 :]) >= _PIECE // 4 and split < len(shape):
            split += 1
        tables = _merged(self._aligned(scope, table, axes) for scope, table in bucket.tables)
        for index in np.ndindex(*shape[:split]):
            logs = np.empty((q, *shape[split:]))
            logs[...] = _part(tables[0], index)
            for table in tables[1:]:
                logs += _part(table, index)
            yield index, logs

    def _aligned(self, scope: Scope, table: Floats, axes: Scope) -> Floats:
        """A view with an axis of length 1 for each vertex that the table lacks."""
        return table[tuple(slice(None) if vertex in scope else None for vertex in axes)]

    def _shape(self, scope: Scope) -> list[int]:
        return [self._sizes[vertex] for vertex in scope]


def _merged(tables: Iterator[Floats]) -> list[Floats]:
    """Adds small tables up first, so that few are added to each piece."""
    merged: list[Floats] = []
    for table in sorted(tables, key=np.size):
        if merged and math.prod(map(max, merged[-1].shape, table.shape)) <= _PIECE:
            merged[-1] = merged[-1] + table
        else:
            merged.append(table)
    return merged


def _part(table: Any, index: tuple[int, ...]) -> Any:
    return table[:, *(min(i, size - 1) for i, size in zip(index, table.shape[1:], strict=False))]
