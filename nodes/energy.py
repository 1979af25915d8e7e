"""What rounds and bytes cost, and the batteries that pay for them."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import specs
from vicinal.errors import InputError, unknown

_VOLTS = 3.0
_BYTE_S = 8 / 250_000


@dataclass(frozen=True)
class Energy:
    """Costs in joules. The defaults are a CC2420 radio's at 3 V, with rounds of 10 ms.

    Its data sheet gives 17.4 mA to send at 0 dBm, 18.8 mA to receive, and 250 kbit/s; 20 µA
    asleep is assumed. A vertex's attribute `battery` overrides `battery`.
    """

    send: float = 17.4e-3 * _VOLTS * _BYTE_S  # per byte
    receive: float = 18.8e-3 * _VOLTS * _BYTE_S  # per byte
    awake: float = 18.8e-3 * _VOLTS * 0.01  # per round
    asleep: float = 20e-6 * _VOLTS * 0.01  # per round
    battery: float = math.inf

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if not is_joules(value) or (value == math.inf and item.name != "battery"):
                raise InputError(f"energy: {item.name} must be joules, 0 or more, got {value!r}")

    @classmethod
    def of(cls, value: Any) -> "Energy | None":
        """From True, a mapping of fields, or a spec such as `battery=2,send=1e-6`."""
        if value is None or isinstance(value, cls):
            return value
        if isinstance(value, bool):
            return cls() if value else None
        names = [item.name for item in fields(cls)]
        if isinstance(value, str):
            text = value.strip().removeprefix("energy:").removeprefix("default")
            value = specs.arguments(f"energy:{text}", dict.fromkeys(names, specs.number))
        if not isinstance(value, Mapping):
            raise InputError(f"energy must be True, a spec, a dict or an Energy, got {value!r}")
        for key in value:
            if key not in names:
                raise unknown("energy key", key, names)
        return cls(**value)


def is_joules(value: Any) -> bool:
    return isinstance(value, numbers.Real) and float(value) >= 0


class Meter:
    """The batteries of one host's vertices."""

    def __init__(self, costs: Energy, count: int, attrs: Mapping[int, Mapping[str, Any]]) -> None:
        self._costs = costs
        self.spent = np.zeros(count)
        self.capacity = np.full(count, float(costs.battery))
        for position, own in attrs.items():
            self.capacity[position] = own.get("battery", costs.battery)

    def charge(
        self,
        running: NDArray[np.bool_],
        asleep: NDArray[np.bool_],
        sent_bytes: NDArray[Any],
        heard_bytes: NDArray[Any],
    ) -> NDArray[np.bool_]:
        """Pay for one round, and say whose battery is now empty."""
        costs = self._costs
        on_air = costs.awake + costs.send * sent_bytes + costs.receive * heard_bytes
        self.spent += np.where(asleep, costs.asleep, on_air) * running
        # Ten costs of 0.1 must empty a battery of 1, though their floating-point sum is less.
        empty = running & (self.spent >= self.capacity * (1 - 1e-12))
        self.spent[empty] = self.capacity[empty]
        return empty
