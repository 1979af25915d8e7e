"""JSON other than node-link: neighbour lists, and records or GeoJSON points as a table."""

import json
from typing import Any

from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats.node_link import label
from vicinal.topologies.tables import names
from vicinal.topologies.tables.table import Table

MAX_KEYS = 500

_POINT_KEYS = ("pos", "position", "coordinates", "location")
_NOT_READ = {"elements": "Cytoscape's JSON", "adjacency": "networkx's adjacency JSON"}


def parse(text: str, path: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except ValueError as error:  # a number with too many digits
        raise InputError(f"{path}: not valid JSON: {error}") from None


def read(data: Any, path: str, expect_positions: bool) -> Builder | Table:
    if isinstance(data, dict):
        if data.get("type") == "FeatureCollection":
            return _points(data, path)
        for key in _NOT_READ.keys() & data.keys():
            raise InputError(f"{path} is {_NOT_READ[key]}, which is not read; save it as node-link")
        data = _unwrapped(data)
    if isinstance(data, dict) and data:
        if all(isinstance(value, dict) and _is_record(value) for value in data.values()):
            return _records([{"id": key} | value for key, value in data.items()], path)
        if all(isinstance(value, list | dict) for value in data.values()):
            if not _are_points(list(data.values()), expect_positions):
                return _neighbour_lists(data, path)
            return _records([{"id": key, "pos": value} for key, value in data.items()], path)
    if isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        return _records(data, path)
    if isinstance(data, list) and data and all(isinstance(item, list) for item in data):
        return Table.of(path, enumerate((list(map(_text, row or [None])) for row in data), start=1))
    raise InputError(
        f'{path} is not node-link JSON (lists "nodes" and "links" or "edges"), a dict of neighbour '
        "lists, a list of records or GeoJSON points"
    )


def _unwrapped(data: dict[str, Any]) -> Any:
    """The one collection beside plain values, as in {"type": "topology", "topology": {...}}."""
    inner = [value for value in data.values() if isinstance(value, list | dict)]
    if len(inner) != 1 or not inner[0]:
        return data
    items = inner[0].values() if isinstance(inner[0], dict) else inner[0]
    return inner[0] if all(isinstance(item, list | dict) for item in items) else data


def _is_record(value: dict[str, Any]) -> bool:
    pair = names.telling(list(value))
    is_placed = any(isinstance(value.get(key), list) for key in _POINT_KEYS)
    return is_placed or (pair is not None and not isinstance(list(value.values())[pair[0]], dict))


def _are_points(values: list[Any], expect_positions: bool) -> bool:
    if not all(isinstance(value, list) and len(value) in (2, 3) for value in values):
        return False
    kinds = {type(item) for value in values for item in value}
    return kinds <= {int, float} and (expect_positions or float in kinds)


def _neighbour_lists(data: dict[str, Any], path: str) -> Builder:
    builder = Builder("read as a JSON dict of neighbour lists")
    for name in data:
        builder.vertex(label(name))
    seen = set()
    for name, listed in data.items():
        try:
            for other in listed:
                u, v = label(name), label(other)
                attrs = listed[other] if isinstance(listed, dict) else None
                if type(attrs) in (int, float):
                    attrs = {"weight": attrs}
                elif not isinstance(attrs, dict | None):
                    raise InputError("expected a weight or attributes for each neighbour")
                builder.vertex(v)
                if (v, u) not in seen:  # an edge that both its ends list is no repeat
                    builder.edge(u, v, attrs)
                seen.add((u, v))
        except InputError as error:
            raise InputError(f"{path}, {name!r}: {error}") from None
    return builder


def _points(data: dict[str, Any], path: str) -> Table:
    """GeoJSON is in degrees, unless it names another system as its first version allowed."""
    records = []
    try:
        system = (data.get("crs") or {}).get("properties", {}).get("name")
        axes = ("x", "y", "z") if system else ("longitude", "latitude", "z")
        for feature in data["features"]:
            if feature["geometry"]["type"] != "Point":
                raise ValueError
            found = {"id": feature["id"]} if "id" in feature else {}
            for key, value in (feature.get("properties") or {}).items():
                if names.role(key) not in ("x", "y", "longitude", "latitude"):
                    found.setdefault(key, value)
            point = dict(zip(axes, feature["geometry"]["coordinates"], strict=False))
            records.append(point | found | point | ({"crs": system} if system else {}))
    except (KeyError, TypeError, ValueError, AttributeError):
        place = f"{path}, feature {len(records) + 1}"
        raise InputError(f"{place}: only GeoJSON features that are points are read") from None
    return _records(records, path)


def _records(records: list[dict[str, Any]], path: str) -> Table:
    for record in records:
        for key in _POINT_KEYS:
            if isinstance(point := record.get(key), list | dict):
                del record[key]
                record.update(point if isinstance(point, dict) else zip("xyz", point, strict=False))
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > MAX_KEYS:
        raise InputError(f"{path}: its records have over {MAX_KEYS:,} different keys")
    rows = ([_text(record.get(key)) for key in keys] or [""] for record in records)
    return Table.of(path, enumerate(rows, start=1), header=keys)


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
