"""Checks users' invariants against the vertices' latest emitted values."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any

from vicinal.errors import InvariantViolated
from vicinal.orchestrator.programs import name_of

_MOST_SHOWN = 2000  # characters


def check(
    invariants: Iterable[Callable[..., Any]], latest: Mapping[Any, Any], round: int, seed: int
) -> None:
    """An invariant fails by returning something false other than None, or by raising."""
    for invariant in invariants:
        cause, reason = None, ""
        try:
            verdict = invariant(MappingProxyType(latest))
            if verdict is None or verdict:
                continue
        except Exception as error:
            cause, reason = error, f": {type(error).__name__}: {error}".removesuffix(": ")
        shown = repr(latest)
        shown = shown if len(shown) <= _MOST_SHOWN else shown[:_MOST_SHOWN] + " ..."
        raise InvariantViolated(
            f"the invariant {name_of(invariant)} does not hold in round {round}{reason}\n"
            f"The latest values: {shown}\nThe run's seed is {seed}.",
            round=round,
        ) from cause
