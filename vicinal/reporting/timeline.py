"""A run's rounds, thinned to the frames of the slider."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.orchestrator.traces.round_format import NONE, Fates, Round
from vicinal.reporting.layers import Shown, shown, vertex_layer
from vicinal.topologies.graph import Label, Topology

Walk = Iterable[tuple[Round, Callable[[], Fates]]]

MOST_FRAMES = 1000
MOST_MARKS = 1_000_000  # changes of value and lost messages, over all frames
MOST_NAMES = 16

_TRAFFIC = ("sent", "bytes", "lost", "unheard")


class Series:
    """The changes to one named value."""

    def __init__(self) -> None:
        self.latest: dict[int, Shown] = {}
        self.rounds, self.vertices = array("q"), array("q")
        self.values: list[Shown] = []

    def set(self, round: int, vertex: int, value: Any) -> None:
        if self.latest.get(vertex) != (value := shown(value)):
            self.latest[vertex] = value
            self.rounds.append(round)
            self.vertices.append(vertex)
            self.values.append(value)


class Timeline:
    """Frame k shows round k × stride, with the losses since the frame before."""

    def __init__(
        self, topology: Topology, walk: Walk, results: Mapping[Label, Any], exchanges: int
    ) -> None:
        """The traffic of so many `exchanges` is known. `walk` may lack the silent ones."""
        self._exchanges = exchanges
        self.series: dict[tuple[str, str], Series] = {}  # by group and name
        self.omitted: set[str] = set()
        self.changes: list[tuple[int, int, str]] = []
        self.actions: list[tuple[Any, ...]] = []  # round, verb, arguments
        self.last = 0
        self._topology = topology
        self._returned = [-1] * topology.n
        self._traffic = array("q")  # a row of _TRAFFIC for each of `_rounds`
        self._rounds = array("q")
        self._lost_rounds, self._lost_links = array("q"), array("q")
        for round, read in walk:
            self._take(round, results)
            if round.exchange != NONE:
                self._take_messages(round, read())
        self.stride = self._stride()

    def total(self, name: str) -> int:
        return sum(self._traffic[_TRAFFIC.index(name) :: len(_TRAFFIC)])

    def layers(self) -> list[dict[str, Any]]:
        layers = []
        for (group, name), series in self.series.items():
            frames, kept = self._thinned(series.rounds, series.vertices, self.stride)
            values = [series.values[position] for position in kept.tolist()]
            codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
            changes = {
                "ends": self._ends(frames),
                "vertices": np.asarray(series.vertices)[kept].tolist(),
                "codes": [codes[value] for value in values],
            }
            layers.append(vertex_layer(name, list(codes), group, changes=changes))
        return layers

    def data(self) -> dict[str, Any]:
        frames, kept = self._thinned(self._lost_rounds, self._lost_links, self.stride)
        senders, receivers = np.divmod(np.asarray(self._lost_links)[kept], self._topology.n)
        traffic = np.asarray(self._traffic).reshape(-1, len(_TRAFFIC))
        frame_of = _frames(np.asarray(self._rounds), self.stride)
        # Frame k has the rounds up to k × stride.
        ends = range(0, self._exchanges + self.stride - 1, self.stride) if self._exchanges else []
        rounds = np.diff([0, *(min(end + 1, self._exchanges) for end in ends)]).tolist()
        sums = [np.bincount(frame_of, of, len(rounds)).astype(int).tolist() for of in traffic.T]
        return {
            "last": self.last,
            "stride": self.stride,
            "changes": self.changes,
            "returned": self._returned,
            "lost": {
                "ends": self._ends(frames),
                "from": senders.tolist(),
                "to": receivers.tolist(),
            },
            "traffic": dict(zip(_TRAFFIC, sums, strict=True)) | {"rounds": rounds},
        }

    def _take(self, round: Round, results: Mapping[Label, Any]) -> None:
        number = round.number
        self.last = after = number + (round.exchange != NONE)
        self.changes += [(number, vertex, cause) for vertex, cause in round.changes]
        self.actions += [(number, *action) for action in round.actions if "tell" not in action[0]]
        for vertex, values in round.events:
            for name, value in values.items():
                self._set("Emitted", name, number, vertex, value)
        for vertex in round.returned:
            self._returned[vertex] = after
            if (label := self._topology.labels[vertex]) not in results:
                continue
            result = results[label]
            if isinstance(result, dict) and result and all(type(key) is str for key in result):
                for key, value in result.items():
                    self._set("Returned", f"result.{key}", after, vertex, value)
            else:
                self._set("Returned", "result", after, vertex, result)

    def _set(self, group: str, name: str, round: int, vertex: int, value: Any) -> None:
        if (group, name) not in self.series:
            if name in self.omitted or sum(key[0] == group for key in self.series) == MOST_NAMES:
                self.omitted.add(name)
                return
            self.series[group, name] = Series()
        self.series[group, name].set(round, vertex, value)

    def _take_messages(self, round: Round, fates: Fates) -> None:
        lost = unheard = 0
        for kind, (fate, cause) in enumerate(fates.kinds):
            if fate == "dropped" and cause == "returned":
                unheard += fates.kind_of.count(kind)
        kinds = [k for k, (f, by) in enumerate(fates.kinds) if f == "dropped" and by != "returned"]
        if kinds:
            links = np.array(fates.senders) * self._topology.n + fates.receivers
            links = links[np.isin(fates.kind_of, kinds)]
            lost = len(links)
            self._lost_links.extend(links.tolist())
            self._lost_rounds.extend([round.number] * lost)
        self._rounds.append(round.number)
        self._traffic.extend([round.sent, round.size, lost, unheard])

    def _stride(self) -> int:
        marks = [(series.rounds, series.vertices) for series in self.series.values()]
        marks.append((self._lost_rounds, self._lost_links))
        stride = max(1, -(-self.last // MOST_FRAMES))
        while stride < self.last:
            count = sum(len(self._thinned(*columns, stride)[1]) for columns in marks)
            if count <= MOST_MARKS:
                break
            stride = -(-stride * count // MOST_MARKS)
        return stride

    def _thinned(self, rounds: Any, keys: Any, stride: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The frame and the position of each key's last mark in each frame, by frame."""
        frames, keys = _frames(np.asarray(rounds), stride), np.asarray(keys)
        combined = frames * (keys.max(initial=0) + 1) + keys
        kept = len(keys) - 1 - np.unique(combined[::-1], return_index=True)[1]
        return frames[kept], kept

    def _ends(self, frames: NDArray[Any]) -> list[int]:
        """For each frame, how many of these marks are in it or before it."""
        every = np.arange(-(-self.last // self.stride) + 1)
        return list(np.searchsorted(frames, every, side="right").tolist())


def _frames(rounds: NDArray[Any], stride: int) -> NDArray[Any]:
    return -(-rounds // stride)
