"""How refusals name vertices."""

from vicinal.topologies.graph import Topology
from vicinal.wording import quoted

SHOWN = 6


def vertices_named(graph: Topology, vertices: list[int]) -> str:
    names = ", ".join(quoted(graph.labels[vertex]) for vertex in vertices[:SHOWN])
    more = f" and {len(vertices) - SHOWN:,} more" if len(vertices) > SHOWN else ""
    return f"{'vertex' if len(vertices) == 1 else 'vertices'} {names}{more}"
