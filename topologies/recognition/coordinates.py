"""Whether a file's x and y are lengths or degrees, whichever format it has."""

import numpy as np

from vicinal.errors import InputError
from vicinal.topologies import crs, positions
from vicinal.topologies.choices import Choice, Columns, Renaming, refusal
from vicinal.topologies.graph import Topology
from vicinal.topologies.tables import names
from vicinal.wording import quoted

_METRES_A_DEGREE = positions.EARTH_RADIUS * np.pi / 180
_AS_THEY_ARE = {"x": "x", "y": "y"}
_AXES = {"x": "x", "y": "y", "z": "z", "longitude": "Longitude", "latitude": "Latitude"}


def rename(graph: Topology, columns: Columns, path: str) -> None:
    """Take the coordinates from the vertex attributes that `columns` names."""
    pairs = columns.items() if isinstance(columns, dict) else []
    given = {names.role(name) or name: attribute for name, attribute in pairs}
    if given.keys() - {"z"} not in ({"x", "y"}, {"longitude", "latitude"}):
        raise InputError(
            f"{path} is no table, so columns can only name the attributes that hold its "
            "positions, as in x=east,y=north or longitude=x,latitude=y"
        )
    for vertex, label in enumerate(graph.labels):
        attrs = graph.attrs.get(vertex, {})
        for attribute in set(given.values()) - attrs.keys():
            raise InputError(f"{path}: vertex {quoted(label)} has no attribute {quoted(attribute)}")
        attrs.update({_AXES[axis]: attrs[attribute] for axis, attribute in given.items()})
        if "x" in given:
            attrs.pop("pos", None)
            positions.complete(attrs)
    graph.graph_attrs.pop("crs", None)
    graph.notes.append(", ".join(f"{axis} from {name}" for axis, name in given.items()))


def prefer_degrees(graph: Topology) -> None:
    """Where vertices also have an x and a y, measure by their longitude and latitude."""
    if not np.isnan(positions.cartesian(graph)).all():
        graph.graph_attrs["crs"] = crs.DEGREES


def settle(graph: Topology, path: str, reach: float, option: Renaming, in_metres: bool) -> None:
    """Refuse x and y that could be degrees, or that disagree with the degrees beside them."""
    if system := graph.graph_attrs.get("crs"):
        graph.notes.append(f"positions in the coordinate system {quoted(system)}")
        return
    flat = positions.cartesian(graph)
    if np.isnan(flat).any():
        return
    if not np.isnan(on_earth := positions.geographic(graph)).any():
        _choose(graph, path, flat, on_earth, option)
    elif not in_metres and _extent(flat[:, :2]) <= reach:
        orders = {("latitude", "longitude"): flat[:, 1::-1], ("longitude", "latitude"): flat[:, :2]}
        possible = [order for order, points in orders.items() if _may_be_degrees(points, reach)]
        if possible:
            choices = [
                Choice("columns", option(dict(zip("xy", order, strict=True))), "degrees")
                for order in possible
            ]
            choices.append(Choice("columns", option(_AS_THEY_ARE), "lengths, in the radius's unit"))
            reason = f"its positions could be degrees, and as lengths all lie within {reach:g}"
            raise refusal(path, reason, choices)


def _choose(
    graph: Topology, path: str, flat: positions.Points, on_earth: positions.Points, option: Renaming
) -> None:
    if any(np.allclose(flat[:, :2], on_earth[:, order], 0, 1e-3) for order in ([0, 1], [1, 0])):
        prefer_degrees(graph)
        graph.notes.append("x and y repeat the degrees, so distances are in metres")
        return
    distances = [np.linalg.norm(p - p[0], axis=1) for p in (flat, positions.in_space(on_earth))]
    if np.abs(distances[0] - distances[1]).max() > 0.02 * distances[1].max():
        east, north = next(keys for keys in positions.DEGREES if keys[0] in graph.attrs[0])
        choices = [
            Choice(
                "columns",
                option({east: "longitude", north: "latitude"}),
                "measure by the degrees, in metres",
            ),
            Choice("columns", option(_AS_THEY_ARE), "use x and y"),
        ]
        raise refusal(path, "x and y give other distances than longitude and latitude", choices)


def _extent(points: positions.Points) -> float:
    """The largest distance along any of many directions: within 0.1% of the diameter."""
    angles = np.linspace(0, np.pi, 36, endpoint=False)
    return max(float(np.ptp(points @ (np.cos(angle), np.sin(angle)))) for angle in angles)


def _may_be_degrees(points: positions.Points, reach: float) -> bool:
    """Lengths are mostly measured from a corner of the field, and degrees from far away."""
    from scipy.spatial import KDTree

    apart = np.unique(points, axis=0)
    if not positions.fit_on_earth(points) or len(apart) < 2:
        return False
    to_origin = np.linalg.norm(np.clip(0, points.min(axis=0), points.max(axis=0)))
    if (points % 1).any() and to_origin > max(_extent(points) / 2, 2):
        return True
    nearest = KDTree(apart).query(apart, k=2)[0][:, 1]
    return bool(np.median(nearest) * _METRES_A_DEGREE <= 10 * reach)
