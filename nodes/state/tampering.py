"""Runs a `Tamper` function as it would in its receiver's own process."""

from collections.abc import Callable
from typing import Any

from vicinal.nodes.protocol import HostSettings
from vicinal.nodes.state.isolation import isolate
from vicinal.nodes.state.randomness import Drawer, drawer


class PerReceiver:
    """Each receiver has its own copy of the function's state, and each message its own draws."""

    def __init__(self, fn: Callable[..., Any], name: str, settings: HostSettings, vertices: int):
        self._fn, self._key = fn, (settings.seed, "tamper", name)
        allowed = settings.allow_shared
        self.isolation = None if allowed is True else isolate([(fn, {})], vertices, allowed)
        self.values: dict[Any, list[Any]] = {}  # by the receiver's label

    def __call__(self, sender: Any, receiver: Any, round: int, message: Any) -> Any:
        isolation, fn = self.isolation, self._fn
        token = drawer.set(Drawer((*self._key, sender, receiver, round)))
        try:
            if isolation and isolation.copies:
                if receiver not in self.values:
                    self.values[receiver] = isolation.new_values()
                isolation.enter(self.values[receiver])
                fn = self.values[receiver][-1]
            return fn(sender, receiver, round, message)
        finally:
            drawer.reset(token)
            if isolation:
                isolation.enter(None)
