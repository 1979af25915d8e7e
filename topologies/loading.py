"""The one way in: whatever the user calls a topology becomes a `Topology`."""

import os
import re
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from vicinal import specs
from vicinal.errors import InputError
from vicinal.faults import NO_RADIO
from vicinal.topologies import positions
from vicinal.topologies import radio as radios
from vicinal.topologies.generators import GENERATORS, generate
from vicinal.topologies.graph import Topology
from vicinal.topologies.nxgraphs import from_networkx, to_networkx
from vicinal.wording import quoted

if TYPE_CHECKING:
    import networkx as nx


def topology(source: Any, radius: float | None = None, radio: Any = None) -> "nx.Graph":
    """The network that a run on `source` would use, as a networkx graph.

    `source` is a spec such as `"torus:8x8"`, the path of a graph or positions file, or a networkx
    graph. `radius` joins the positions that are at most that far apart. `radio` is a link model,
    such as `"log-distance:sigma=4"`, which gives each edge a `delivery` attribute.
    `"none"` takes the graph's rates away.
    """
    return to_networkx(as_heard(load(source, radius, radio), radio))


def as_heard(graph: Topology, radio: Any) -> Topology:
    """Without its rates if the radio is off, so that a run on it loses nothing either."""
    return replace(graph, delivery=None) if radio == NO_RADIO else graph


def load(source: Any, radius: float | None = None, radio: Any = None) -> Topology:
    """Like `topology`, as arrays. It also takes a `Topology`, and never changes its argument."""
    radio = None if radio == NO_RADIO else radio
    model = None if radio is None else radios.parse(radio)
    graph = _read(source, expect_positions=radius is not None or radio is not None)
    if not graph.n:
        raise InputError("the graph has no vertices")
    if radius is not None:
        graph = positions.join_within(graph, radius)
    if model:
        graph = radios.apply(graph, model, choose_links=radius is None and not graph.edge_count)
    return graph


def _read(source: Any, expect_positions: bool) -> Topology:
    if isinstance(source, Topology):
        return source
    if isinstance(source, str) and _is_spec(source):
        return generate(source)
    if isinstance(source, str | os.PathLike):
        from vicinal.topologies.files import read_graph  # specs start faster without the readers

        return read_graph(source, expect_positions)
    networkx = sys.modules.get("networkx")  # whoever holds a graph has imported it
    if networkx and isinstance(source, networkx.Graph):
        return from_networkx(source)
    raise InputError(
        f"a topology is a spec, a path or a networkx graph, got {quoted(source)} "
        f"({type(source).__name__})"
    )


def _is_spec(text: str) -> bool:
    """Known kinds are specs; a misspelt one is too, for its error, unless a file has that name."""
    known = specs.split(text)[0] in GENERATORS
    if known and ":" in text:
        return True
    return not os.path.exists(text) and (known or bool(re.match(r"\s*[\w-]{2,}:(?!/)", text)))
