"""What the caller does to a network between steps, as a recording keeps it."""

from typing import Any, NamedTuple


class Action(NamedTuple):
    """The name of a `Network` method, and its arguments."""

    round: int
    verb: str
    arguments: tuple[Any, ...]
