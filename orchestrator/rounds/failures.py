"""Failure reports that stand alone: the vertex, the round, what happened, and how to repeat it."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vicinal.errors import (
    Deadlock,
    Error,
    InputError,
    NodeFailed,
    OutOfPorts,
    RoundTimeout,
    RunFailed,
)
from vicinal.nodes.host.status_page import Probe
from vicinal.nodes.protocol import MOST_WAITS, Raised
from vicinal.orchestrator.deploy.base import Deployment, Exit
from vicinal.orchestrator.deploy.placement import Placement
from vicinal.topologies.graph import Label
from vicinal.wording import vertices_named

_LAST_LINES = 10


@dataclass
class Failure:
    kind: type[RunFailed]
    vertex: int
    round: int
    text: str
    traceback: str = ""
    refusal: InputError | None = None  # if the run could not even be set up

    def error(self, labels: Sequence[Label], output: Mapping[Label, str], seed: int) -> Error:
        if self.refusal:
            return self.refusal
        label = labels[self.vertex]
        parts = [self.text, self.traceback]
        lines = output.get(label, "").splitlines()[-_LAST_LINES:]
        if lines and not self.traceback.endswith(lines[-1]):
            parts.append("Its last output:\n" + "\n".join(f"  {line}" for line in lines))
        message = "\n".join([*filter(None, parts), f"The run's seed is {seed}."])
        return self.kind(message, vertex=label, round=self.round, traceback=self.traceback)


def deadlock(
    labels: Sequence[Label], waiting: list[int], waits: Mapping[int, str], round: int
) -> Failure:
    """`waits` says where some of the `waiting` vertices do."""
    shown = [vertex for vertex in waiting[:MOST_WAITS] if vertex in waits]
    parts = [f"Vertex {labels[v]!r} waits in\n{textwrap.indent(waits[v], '  ')}" for v in shown]
    if shown and len(waiting) > len(shown):
        parts.append(f"And {len(waiting) - len(shown):,} more wait.")
    text = (
        f"deadlock in round {round}: every running vertex waits, with no timer set and no packet "
        "on its way"
    )
    return Failure(Deadlock, waiting[0], round, text, "\n".join(parts))


class Diagnosis:
    """Turns what a host said, or left behind, into a `Failure`."""

    def __init__(self, placement: Placement, deployment: Deployment) -> None:
        self._placement = placement
        self._deployment = deployment

    def raised(self, host: int, round: int, told: Raised) -> Failure:
        vertex = self._vertex(host, 0) if told.vertex is None else told.vertex
        text = f"{self._at(vertex, round)}: {told.what}"
        failure = Failure(NodeFailed, vertex, round, text, told.traceback)
        if round == 0 and told.vertex is None and OutOfPorts.__name__ in told.what:
            failure.refusal = self._out_of_ports(host)
        return failure

    def _out_of_ports(self, host: int) -> OutOfPorts:
        placement = self._placement
        other = "mode='task'" if placement.mode == "process" else "links='trunk'"
        return OutOfPorts(
            f"this run needs {placement.connections:,} TCP connections, and the system"
            f"{self._on(host)} ran out of ephemeral ports; use "
            f"{other if placement.links == 'edge' else 'fewer workers'}, or widen their range "
            "(sysctl net.ipv4.ip_local_port_range; on macOS, net.inet.ip.portrange)"
        )

    def died(self, host: int, round: int, exit: Exit, running: list[int]) -> Failure:
        vertex = (running or [self._vertex(host, 0)])[0]
        if exit.running >= 0:
            vertex = self._vertex(host, exit.running)
        text = f"{self._at(vertex, round)}: its process{self._on(host)} {exit.how}"
        if len(running) > 1:
            text += f"; it hosted {self._named(running)}"
        return Failure(NodeFailed, vertex, round, text)

    def cut(self, host: int, peer: int, round: int) -> Failure:
        vertex = self._vertex(peer, 0)
        text = (
            f"{self._at(vertex, round)}: the connection broke between {self._host(peer)} and "
            f"{self._host(host)}"
        )
        return Failure(NodeFailed, vertex, round, text)

    def late(self, hosts: set[int], round: int, timeout: float) -> Failure:
        def suspicion(probe: Probe) -> int:
            """A host that only waits for its links is late because of another."""
            return 0 if probe.running >= 0 or probe.late else 1 if probe.late is None else 2

        probes = dict(zip(sorted(hosts), self._deployment.probe(sorted(hosts)), strict=True))
        host = min(probes, key=lambda host: suspicion(probes[host]))
        running, positions, stack = probes[host]
        late = [self._vertex(host, position) for position in positions or [max(running, 0)]]
        text = f"{self._at(late[0], round)}: did not reach the barrier within {timeout:g} s"
        if positions is None:
            text += f"; {self._host(host)} does not answer: it is stopped, or inside a call to C"
        elif not positions:
            text += f"; {self._host(host)} still waits for its links"
        text += ". If it is only slow, raise round_timeout"
        return Failure(RoundTimeout, late[0], round, text, stack and f"It is at:\n{stack}")

    def _vertex(self, host: int, position: int) -> int:
        return self._placement.vertices[host].item(position)

    def _at(self, vertex: int, round: int) -> str:
        return f"vertex {self._placement.topology.labels[vertex]!r} in round {round}"

    def _on(self, host: int) -> str:
        machine = self._deployment.machine(host)
        return machine and f" on {machine}"

    def _host(self, host: int) -> str:
        return f"the process of {self._named(self._placement.vertices[host])}{self._on(host)}"

    def _named(self, vertices: Any) -> str:
        return vertices_named(self._placement.topology, vertices)
