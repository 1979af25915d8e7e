"""What several programs ask of their vertex."""

import math
from numbers import Real
from typing import Any

from vicinal.nodes.node import Node


def rank(label: Any) -> list[Any]:
    """A sendable key that orders any labels: numbers, then text, then tuples."""
    if isinstance(label, tuple):
        return [2, [rank(part) for part in label]]
    return [int(isinstance(label, str)), label]


def own_value(node: Node, value: str) -> float:
    """The reading (`"reading"`), the degree (`"degree"`), or the attribute that `value` names."""
    found = {**node.attrs, "degree": len(node.neighbors), "reading": node.reading}[value]
    if value == "reading" and found is None:
        raise ValueError(
            f"it has no reading in round {node.round}; value=reading needs readings (--readings) "
            "with one for every vertex"
        )
    if not is_number(found):
        raise ValueError(f"{value} in round {node.round} must be a finite number, got {found!r}")
    return float(found)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
