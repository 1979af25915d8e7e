"""`RunSpec`: all that a run is given, loaded and checked. Nothing is launched here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from vicinal import faults
from vicinal.nodes.protocol import Record
from vicinal.orchestrator.options import Options
from vicinal.orchestrator.programs import make_job
from vicinal.orchestrator.user_code import require_not_loading
from vicinal.topologies.loading import load


class Action(NamedTuple):
    """A call made between steps: the name of a `Network` method, and its arguments."""

    round: int
    verb: str
    arguments: tuple[Any, ...]


class RunSpec:
    def __init__(self, topology: Any, program: Any, options: Mapping[str, Any]) -> None:
        require_not_loading()
        self.options = given = Options.checked(options)
        self.topology = load(topology, given.radius, given.radio)
        self.job, self.assigned = make_job(self.topology, program, given.programs, given.params)
        rated = self.topology.delivery is not None
        self.faults = faults.with_radio(faults.parse_plan(given.faults), rated, given.radio)

    @property
    def radio_is_on(self) -> bool:
        """Whether the radio is part of the world, and so no fault that could be healed."""
        return self.options.radio != faults.NO_RADIO and faults.Radio() in self.faults

    @property
    def record(self) -> Record:
        return "all" if self.options.trace else "lost" if self.options.out else "none"
