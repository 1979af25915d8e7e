"""Node-link JSON, as networkx and d3 write it."""

import json
from typing import Any

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies.builder import Builder, checked_label
from vicinal.topologies.formats.export import links
from vicinal.topologies.graph import Label, Topology


def read(text: str, path: str) -> Builder:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except ValueError as error:  # a number with too many digits
        raise InputError(f"{path}: not valid JSON: {error}") from None
    edge_key = _edge_key(data, path)
    builder = Builder("read as node-link JSON", directed=data.get("directed") is True)
    if isinstance(data.get("graph"), dict):
        builder.graph_attrs = data["graph"]
    nodes = data["nodes"]
    by_index = all(isinstance(node, dict) and "id" not in node for node in nodes)  # as in d3
    place = ""
    try:
        for index, node in enumerate(nodes):
            place = f"nodes[{index}]"
            attrs = node if isinstance(node, dict) else {"id": node}
            builder.declare(index if by_index else _take_label(attrs, "id"), attrs)
        for index, edge in enumerate(data[edge_key]):
            place = f"{edge_key}[{index}]"
            attrs = _edge_object(edge)
            builder.edge(_take_label(attrs, "source"), _take_label(attrs, "target"), attrs)
    except InputError as error:
        raise InputError(f"{path}, {place}: {error}") from None
    return builder


def write(graph: Topology) -> str:
    labels = graph.labels
    data = {
        "directed": graph.delivery is not None,
        "multigraph": False,
        "graph": graph.graph_attrs,
        "nodes": [{**graph.attrs.get(v, {}), "id": label} for v, label in enumerate(labels)],
        "edges": [{**at, "source": labels[u], "target": labels[v]} for u, v, at in links(graph)],
    }
    return json.dumps(data, default=str, skipkeys=True) + "\n"


def _edge_key(data: Any, path: str) -> str:
    if isinstance(data, dict) and isinstance(data.get("nodes"), list):
        keys = [key for key in ("links", "edges") if isinstance(data.get(key), list)]
        if len(keys) == 2 and data["links"] and data["edges"]:
            raise InputError(f'{path} has both "links" and "edges"; keep one')
        if keys:
            return max(keys, key=lambda key: len(data[key]))
    raise InputError(
        f'{path} is not node-link JSON: it needs a list "nodes" and a list "links" or "edges"'
    )


def _edge_object(edge: Any) -> dict[str, Any]:
    if isinstance(edge, list) and len(edge) == 2:
        return {"source": edge[0], "target": edge[1]}
    if not isinstance(edge, dict):
        raise InputError('expected an object with "source" and "target"')
    return edge


def _take_label(attrs: dict[str, Any], key: str) -> Label:
    if key not in attrs:
        raise InputError(f'"{key}" is missing')
    label = attrs.pop(key)
    return specs.label(label) if isinstance(label, str) else checked_label(_tuples(label))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
