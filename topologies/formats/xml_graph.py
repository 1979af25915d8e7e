"""What the XML formats share: the parser, and the way from networkx's result to a `Builder`."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.text import decode

# yEd and OSMnx write these as text.
COORDINATES = ("x", "y", "z", "lon", "lat", "longitude", "latitude", "Longitude", "Latitude")


def parse(content: bytes, path: str) -> Element:
    """From bytes, since XML declares its own encoding."""
    try:
        return ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        if not re.search(rb"""encoding=["'](?!utf-8)""", content[:200], re.IGNORECASE):
            decode(content, path)  # it has the clearer message for what is not UTF-8
        raise InputError(f"{path}: not valid XML: {error}") from None


def kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def move_to_namespace(root: Element, namespace: str) -> None:
    """networkx finds nothing in a file with no namespace, or with that of another version."""
    own = root.tag.removesuffix(kind(root))
    for element in root.iter():
        if element.tag == own + kind(element):
            element.tag = f"{{{namespace}}}{kind(element)}"


def build(root: Element, name: str, read: Callable[[io.BytesIO], Any]) -> Builder:
    """The graph that networkx's `read` finds in this document."""
    for number, edge in enumerate(root.findall(".//{*}edge")):
        edge.set("id", f"edge {number}")  # networkx would merge edges that share an id or key
        for direction in ("directed", "type"):  # and refuse a mix of directions
            edge.attrib.pop(direction, None)
    try:
        with warnings.catch_warnings(action="ignore"):  # on ports, and on keys with no type
            parsed = read(io.BytesIO(ElementTree.tostring(root)))
    except Exception as error:  # on malformed files it also raises KeyError, ValueError, ...
        raise InputError(f"not valid {name}: {error}") from None
    builder = Builder(f"read as {name}", directed=parsed.is_directed())
    node_default = parsed.graph.pop("node_default", {})
    edge_default = parsed.graph.pop("edge_default", {})
    builder.graph_attrs = parsed.graph
    for node in root.findall(".//{*}node"):  # from the file, as networkx adds undeclared endpoints
        if (label := node.get("id")) is None:
            raise InputError("a <node> has no id")
        attrs = node_default | parsed.nodes.get(label, {})
        builder.declare(specs.label(label), _with_position(attrs))
    for u, v, attrs in parsed.edges(data=True):
        if name == "GEXF":
            del attrs["id"]
        builder.edge(specs.label(u or ""), specs.label(v or ""), edge_default | attrs)
    return builder


def _with_position(attrs: dict[str, Any]) -> dict[str, Any]:
    drawn = attrs["viz"].get("position", {}) if isinstance(attrs.get("viz"), dict) else {}
    found = {key: value for key, value in (drawn | attrs).items() if value is not None}
    for axis in COORDINATES:
        if isinstance(found.get(axis), str):
            with suppress(ValueError):
                found[axis] = specs.number(found[axis])
    return found
