"""What a page holds, and the parts of it that programs and samples share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vicinal.errors import InputError
from vicinal.orchestrator.results.coins import Flips
from vicinal.reporting.layers import edge_layer
from vicinal.topologies.drawing.layout import has_positions, layout
from vicinal.topologies.graph import Label, Topology
from vicinal.wording import counted

MOST_DRAWN = 1_000_000  # vertices and edges together
MOST_ROWS = 200

_GRID = 100_000  # positions are whole numbers up to this, which keeps the file small


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[Any]]
    omitted: int = 0


@dataclass
class Content:
    title: str
    subtitle: str
    status: str
    tone: str  # good, warning or bad
    explanation: str
    tiles: dict[str, str]
    tables: list[Table]
    data: dict[str, Any]  # for the scripts
    notes: list[str] = field(default_factory=list)


def graph_data(topology: Topology, selected: Label) -> dict[str, Any]:
    if topology.n + topology.edge_count > MOST_DRAWN:
        raise InputError(
            f"{topology.name} is too large for a report: over {MOST_DRAWN:,} vertices and edges"
        )
    number = None if selected is None else topology.number(selected, "vertex")
    points = layout(topology)
    points = points - points.min(axis=0)
    span = float(points.max()) or 1.0
    x, y = np.rint(points * (_GRID / span)).astype(int).T.tolist()
    labels = list(map(str, topology.labels))
    return {
        "labels": labels if len(set(labels)) == topology.n else list(map(repr, topology.labels)),
        "x": x,
        "y": y,
        "unit": span / _GRID if has_positions(topology) else None,
        "edges": topology.edges.ravel().tolist(),
        "selected": number,
    }


def size_of(topology: Topology) -> str:
    return f"{counted(topology.n, 'vertex')}, {counted(topology.edge_count, 'edge')}"


def link_layers(topology: Topology, coins: Mapping[Any, Flips]) -> list[dict[str, Any]]:
    """The coins' pass rates and the radio's delivery rates, where there are any."""
    layers, labels = [], topology.labels
    if coins:
        edges = ((labels[u], labels[v]) for u, v in topology.edges.tolist())
        flips, passes = np.array([coins.get(edge, (0, 0)) for edge in edges]).T
        layers.append(edge_layer("pass rate", passes, flips))
    if topology.delivery is not None:
        weaker = np.minimum(topology.delivery, topology.delivery[topology.opposite])
        layers.append(edge_layer("radio delivery", weaker[topology.owners < topology.indices], 1))
    return layers


def traffic_tiles(stats: Mapping[str, Any]) -> dict[str, str]:
    tiles = {"messages": f"{stats['sent']:,}", "bytes": f"{stats['bytes']:,}"}
    lost = stats["dropped"] - stats["dropped_by"].get("returned", 0)
    if lost:
        tiles["lost"] = f"{100 * lost / (lost + stats['delivered']):.3g}%"
    return tiles


def message_tables(stats: Mapping[str, Any]) -> list[Table]:
    causes = {"returned": "the receiver had returned", "asleep": "the receiver slept"}
    fates = [
        *([name, stats[name]] for name in ("sent", "duplicated", "delivered")),
        *([f"dropped: {causes.get(by, by)}", count] for by, count in stats["dropped_by"].items()),
        ["in flight at the end", stats["in_flight"]],
    ]
    effects = [
        [name, ", ".join(f"{what}: {count:,}" for what, count in did.items()) or "nothing"]
        for name, did in stats["faults"].items()
    ]
    shown = [row for row in fates if row[1] or row[0] in ("sent", "delivered")]
    return [Table("Messages", [], shown), Table("Faults", ["fault", "effect"], effects)]


def placement_rows(stats: Mapping[str, Any]) -> list[list[Any]]:
    workers = stats["workers"]
    hosts = {0: "the caller's process", 1: "one process"}.get(workers, f"{workers:,} processes")
    return [
        ["placement", f"{stats['mode']} mode in {hosts}"],
        ["links", f"{stats['links']}, {counted(stats['tcp_connections'], 'TCP connection')}"],
        ["time", f"{stats['launch_s']:.2f} s to launch, {stats['run_s']:.2f} s to run"],
    ]
