"""Gephi's GEXF, parsed by networkx. A dynamic graph gives all that ever exists."""

from xml.etree.ElementTree import Element

from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import xml_graph

_NAMESPACE = "http://www.gexf.net/1.2draft"  # later versions add nothing that is read here


def read(root: Element) -> Builder:
    import networkx as nx

    xml_graph.move_to_namespace(root, _NAMESPACE)
    is_dynamic = root.find("{*}graph[@mode='dynamic']") is not None
    for element in list(root.iter()):
        if element.tag.partition("}")[0].endswith("/viz"):
            element.tag = f"{{{_NAMESPACE}/viz}}{xml_graph.kind(element)}"
        # networkx fails on times that have no end, or no declared format.
        element[:] = [child for child in element if xml_graph.kind(child) != "spells"]
        for time in ("start", "end", "mode"):
            element.attrib.pop(time, None)
    builder = xml_graph.build(root, "GEXF", nx.read_gexf)
    builder.graph_attrs.pop("mode", None)
    if is_dynamic:
        builder.notes.append("ignored the times: these are all vertices and edges that ever exist")
    return builder
