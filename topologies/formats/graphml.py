"""GraphML, parsed and written by networkx."""

import warnings
from typing import Any
from xml.etree import ElementTree

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats.export import edge_rows, flat, flat_attrs
from vicinal.topologies.graph import Topology


def read(text: str, path: str) -> Builder:
    try:
        return _read(ElementTree.fromstring(text.lstrip()))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write(graph: Topology) -> str:
    import networkx as nx

    result = nx.Graph() if graph.delivery is None else nx.DiGraph()
    result.graph.update(flat_attrs(graph.graph_attrs))
    for v, label in enumerate(graph.labels):
        result.add_nodes_from([(flat(label), flat_attrs(graph.attrs.get(v, {})))])
    result.add_edges_from(edge_rows(graph))
    lines = nx.generate_graphml(result)
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *lines, ""])


def _read(root: ElementTree.Element) -> Builder:
    graphs = root.findall("{*}graph")
    if not root.tag.endswith("graphml") or len(graphs) != 1:
        raise InputError("not GraphML with one <graph> inside <graphml>")
    nodes, edges = root.findall(".//{*}node"), root.findall(".//{*}edge")
    for number, edge in enumerate(edges):  # networkx would merge edges that share an id or key
        edge.set("id", f"edge {number}")
    parsed = _parse(root)
    if parsed.number_of_edges() < len(edges):
        raise InputError("graphs nested inside vertices are not supported")
    builder = Builder("read as GraphML", directed=parsed.is_directed())
    node_default = parsed.graph.pop("node_default", {})
    edge_default = parsed.graph.pop("edge_default", {})
    builder.graph_attrs = parsed.graph
    for node in nodes:  # from the file itself, as networkx adds undeclared endpoints
        if (name := node.get("id")) is None:
            raise InputError("a <node> has no id")
        attrs = node_default | parsed.nodes.get(name, {})
        builder.declare(specs.label(name), _numeric_position(attrs))
    for u, v, attrs in parsed.edges(data=True):
        builder.edge(specs.label(u), specs.label(v), edge_default | attrs)
    return builder


def _parse(root: ElementTree.Element) -> Any:
    import networkx as nx

    if root.tag == "graphml":
        root.set("xmlns", "http://graphml.graphdrawing.org/xmlns")
    try:
        with warnings.catch_warnings(action="ignore"):  # on ports, and on keys with no type
            return nx.parse_graphml(ElementTree.tostring(root), force_multigraph=True)
    except Exception as error:  # on malformed files it also raises KeyError, ValueError, ...
        raise InputError(f"not valid GraphML: {error}") from None


def _numeric_position(attrs: dict[str, Any]) -> dict[str, Any]:
    """yEd and OSMnx write x and y as text."""
    try:
        return attrs | {a: specs.number(attrs[a]) for a in "xy" if isinstance(attrs.get(a), str)}
    except ValueError:
        return attrs
