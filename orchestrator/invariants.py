"""Checks users' invariants against the vertices' latest emitted values."""

import warnings
from collections.abc import Callable, Iterable
from types import MappingProxyType
from typing import Any

from vicinal.errors import InvariantViolated
from vicinal.orchestrator.programs import name_of
from vicinal.orchestrator.traces.trace import Event
from vicinal.plain import room_to_nest
from vicinal.topologies.graph import Label
from vicinal.transport.codec import decode, decode_joined, encoder

_MOST_SHOWN = 2000  # characters


class _Watched(dict[str, Any]):
    """A vertex's values, which notes the names that are looked up."""

    read: set[str]

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)


class Invariants:
    """Each call gets a copy of the values, so that what it changes there is seen by nothing."""

    def __init__(self, functions: list[Callable[..., Any]], seed: int) -> None:
        self._functions, self._seed = functions, seed
        self._encode = encoder()
        self._latest: dict[Label, bytes] = {}
        self._replaced: dict[Label, set[str]] = {}  # the names of values that no check will see
        self._warned = False

    def observe(self, events: Iterable[Event], latest: dict[Label, dict[str, Any]]) -> None:
        """Take note of the events since the last check, which `latest` includes."""
        emitted: dict[Label, dict[str, Any]] = {}
        for _, vertex, values in events:
            earlier = emitted.setdefault(vertex, {})
            for name in earlier.keys() & values.keys():
                if self._encode(earlier[name]) != self._encode(values[name]):
                    self._replaced.setdefault(vertex, set()).add(name)
            earlier |= values
        for vertex in emitted:
            self._latest[vertex] = self._encode(latest[vertex])

    def check(self, round: int) -> None:
        replaced, self._replaced = self._replaced, {}
        for invariant in self._functions if self._latest else ():
            copy = dict(zip(self._latest, decode_joined([*self._latest.values()]), strict=True))
            watched = {} if self._warned else {v: _Watched(copy[v]) for v in replaced}
            for values in watched.values():
                values.read = set()
            self._require(invariant, copy | watched, round)
            for vertex, values in watched.items():
                if unseen := replaced[vertex] & values.read:
                    self._warn(invariant, vertex, min(unseen), round)
                    break

    def _require(self, invariant: Callable[..., Any], latest: dict[Label, Any], round: int) -> None:
        """An invariant fails by returning something false other than None, or by raising."""
        cause, reason = None, ""
        try:
            verdict = invariant(MappingProxyType(latest))
            if verdict is None or verdict:
                return
        except Exception as error:
            cause, reason = error, f": {type(error).__name__}: {error}".removesuffix(": ")
        with room_to_nest():
            shown = repr({vertex: decode(payload) for vertex, payload in self._latest.items()})
        shown = shown if len(shown) <= _MOST_SHOWN else shown[:_MOST_SHOWN] + " ..."
        raise InvariantViolated(
            f"the invariant {name_of(invariant)} does not hold in round {round}{reason}\n"
            f"The latest values: {shown}\nThe run's seed is {self._seed}.",
            round=round,
        ) from cause

    def _warn(self, invariant: Callable[..., Any], vertex: Label, name: str, round: int) -> None:
        self._warned = True
        warnings.warn(
            f"the invariant {name_of(invariant)} reads {name!r}, of which vertex {vertex!r} "
            f"emitted several values in round {round}. It saw only the last; run.events has all",
            stacklevel=1,
        )
