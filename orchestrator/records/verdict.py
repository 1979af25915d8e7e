"""`Replay`: what a replay found."""

from dataclasses import dataclass, field
from typing import Any

from vicinal.orchestrator.replay.differences import Difference


@dataclass(repr=False)
class Replay:
    """True if the replay was identical."""

    difference: Difference | None  # the first
    rounds: int
    compared: str
    changed: list[str] = field(default_factory=list)  # functions whose source file has changed
    notes: list[str] = field(default_factory=list)
    run: Any = None  # the new `Run` or `Samples`; None for one vertex
    result: Any = None  # of the one vertex
    error: BaseException | None = None  # what the run, or the one vertex, raised

    @property
    def identical(self) -> bool:
        return self.difference is None

    def __bool__(self) -> bool:
        return self.identical

    def __repr__(self) -> str:
        if self.difference:
            return f"<Replay differs in {self.difference}>"
        return f"<Replay identical over {self.rounds:,} rounds>"
