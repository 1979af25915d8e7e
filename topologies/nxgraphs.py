"""To and from networkx, without loss."""

from typing import TYPE_CHECKING

from vicinal.limits import require_memory
from vicinal.topologies.builder import DELIVERY, Builder, checked_label
from vicinal.topologies.graph import Topology

if TYPE_CHECKING:
    import networkx as nx


def from_networkx(source: "nx.Graph") -> Topology:
    """Any class of graph: directions are ignored, parallel edges merged and loops dropped."""
    builder = Builder(directed=source.is_directed())
    for label, attrs in source.nodes(data=True):
        builder.declare(checked_label(label), attrs)
    for u, v, attrs in source.edges(data=True):
        builder.edge(u, v, attrs)
    graph = builder.build(str(source.name or "graph"))
    graph.graph_attrs = {key: value for key, value in source.graph.items() if key != "name"}
    own = graph.graph_attrs.pop("vicinal", None)
    if isinstance(own, dict):
        graph.notes[:0] = own.get("notes", [])
        graph.shape = own.get("shape")
    return graph


def to_networkx(graph: Topology) -> "nx.Graph":
    """An edge's `delivery` attribute maps each end to the chance that what it sends arrives."""
    require_memory(f"{graph.name} as a networkx graph", 400 * graph.n + 250 * graph.edge_count)
    import networkx as nx

    result, labels = nx.Graph(), list(graph.labels)
    own = {"notes": list(graph.notes), "shape": graph.shape}
    result.graph.update(graph.graph_attrs, name=graph.name, vicinal=own)
    result.add_nodes_from((label, graph.attrs.get(v, {})) for v, label in enumerate(labels))
    result.add_edges_from(
        (labels[u], labels[v], graph.edge_attrs.get((u, v), {})) for u, v in graph.edges.tolist()
    )
    if graph.delivery is not None:
        slots = zip(
            graph.owners.tolist(), graph.indices.tolist(), graph.delivery.tolist(), strict=True
        )
        for receiver, sender, rate in slots:
            edge = result.edges[labels[sender], labels[receiver]]
            edge.setdefault(DELIVERY, {})[labels[sender]] = rate
    return result
