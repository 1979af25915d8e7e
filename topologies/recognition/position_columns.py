"""Which columns of a table hold a vertex's name and its coordinates."""

from itertools import cycle

import numpy as np

from vicinal.topologies.choices import Choice, refusal
from vicinal.topologies.formats import position_table
from vicinal.topologies.formats.position_table import PositionColumns
from vicinal.topologies.tables import cells, content, header, names, reporting
from vicinal.topologies.tables.table import Sheet

_PLANE, _EARTH = ("x", "y"), ("longitude", "latitude")
_BONNMOTION = Choice("format", "bonnmotion", "a row for each vertex: time, x, y, time, x, y, ...")


def are_named(table: Sheet) -> bool:
    return any(all(map(table.find, pair)) for pair in (_PLANE, _EARTH))


def find(table: Sheet) -> PositionColumns:
    if not are_named(table):
        return _by_position(table)
    pairs = [pair for pair in (_PLANE, _EARTH) if all(map(table.find, pair))]
    pairs = [pair for pair in pairs if table.find(pair[0])[0] in table.typed] or pairs
    found = {axis: table.find(axis) for pair in pairs for axis in pair}
    for axis, columns in found.items():
        if len(columns) > 1:
            other = next(b if a == axis else a for a, b in pairs if axis in (a, b))
            twins = zip(sorted(columns), cycle(sorted(found[other])))
            choices = [reporting.choice(table, {i: axis, j: other}, "this pair") for i, j in twins]
            problem = f"more than one column is named {axis}: {reporting.listed(table, columns)}"
            raise refusal(table.path, problem, choices)
    axes = {axis if axis in _PLANE else axis.title(): i for axis, [i] in found.items()}
    if "Longitude" not in axes:
        axes = _in_degrees(table, axes["x"], axes["y"]) or axes
    for column in table.find("z")[:1]:
        axes["z" if "x" in axes else "Altitude"] = column
    vertex = _vertex(table, axes)
    time = None
    if vertex is not None and not content.is_distinct(table, vertex):
        time = next(iter(table.find("round") or table.find("time", loose=True)), None)
        if time is not None and not _is_movement(table, vertex, time):
            choices = [
                reporting.choice(table, table.typed | {vertex: "kind"}, "each row is a vertex"),
                reporting.choice(table, table.typed | {vertex: "id"}, "it names moving vertices"),
            ]
            raise refusal(table.path, f"{table.name(vertex)} has the same name twice", choices)
    _require_known_units(table, axes)
    return PositionColumns(vertex, axes, time)


def _is_movement(table: Sheet, vertex: int, time: int) -> bool:
    """Whether a repeated name is surely one vertex at several times, and not a model or a room."""
    if vertex in table.typed or names.key(table.names[vertex]) in ("id", "node", "vertex", "mote"):
        return True
    first = table.column(time) == table.column(time)[0]
    return first.sum() == len(table.distinct(vertex)) == len(table.select(first).distinct(vertex))


def _require_known_units(table: Sheet, axes: dict[str, int]) -> None:
    """A typed name without a unit takes the numbers as they are."""
    plain = {i: axis.lower() for axis, i in axes.items()}
    choices = [reporting.choice(table, table.typed | plain, "take the numbers as they are")]
    for axis, i in axes.items():
        if i not in table.typed and table.unit(i) not in ("", *position_table.units(axis)):
            raise refusal(table.path, f"the unit of {table.name(i)} is not known", choices)
    stated = [i for i, name in enumerate(table.names) if name.lower() in ("unit", "units")]
    for i in stated if "x" in axes and axes["x"] not in table.typed else ():
        units = [unit for unit in table.sample(i) if position_table.METRES.get(unit, 1) != 1]
        if units and len(table.sample(i)) == 1:
            scaled = {j: f"{axis}({units[0]})" for j, axis in plain.items()}
            choices.insert(0, reporting.choice(table, table.typed | scaled, f"in {units[0]}"))
        if units:
            raise refusal(table.path, f"{table.name(i)} may hold the unit of x and y", choices)


def _in_degrees(table: Sheet, first: int, second: int) -> dict[str, int] | None:
    """The two columns as degrees, if their unit or their cells say so."""
    marks = [{cells.compass(text) for text in table.sample(i)[:20]} for i in (first, second)]
    if marks[0] & {"N", "S"} or marks[1] & {"E", "W"}:
        return {"Longitude": second, "Latitude": first}
    has_order = table.header or table.typed or marks[0] & {"E", "W"} or marks[1] & {"N", "S"}
    if table.unit(first) in position_table.DEGREE_UNITS or marks[0] - {None}:
        if not has_order:
            raise refusal(table.path, "its degrees may be in either order", _in_either_order(first))
        return {"Longitude": first, "Latitude": second}
    return None


def _in_either_order(first: int) -> list[Choice]:
    orders = ("latitude,longitude", "longitude,latitude")
    return [Choice("columns", "id," * first + order, "degrees, in this order") for order in orders]


def _vertex(table: Sheet, axes: dict[str, int]) -> int | None:
    """The column that is named for it, or else the first that has a name and tells rows apart."""
    typed = [i for i in table.find("vertex", loose=True) if i in table.typed]
    named = [i for i, name in enumerate(table.names) if names.role(name) == "vertex"]
    ids = [i for i in named if names.key(table.names[i]) not in ("name", "label")]
    numbered = [i for i in ids if content.holds_numbers(table, i) and content.is_distinct(table, i)]
    if not typed and any((table.column(i) != table.column(numbered[0])).any() for i in numbered):
        choices = [
            reporting.choice(table, {i: "id"}, f"named by {table.name(i)}") for i in numbered
        ]
        problem = f"more than one column numbers the vertices: {reporting.listed(table, numbered)}"
        raise refusal(table.path, problem, choices)
    ids.sort(key=lambda i: names.key(table.names[i]) != "id")
    if typed or ids:
        return (typed or ids)[0]
    leading = [i for i in range(min(axes.values())) if table.header and i not in table.typed]
    leading = [i for i in leading if names.role(table.names[i]) in (None, "vertex")]
    leading.sort(key=lambda i: not table.names[i])  # row names come last
    candidates = [i for i in [*named, *leading] if content.may_hold_labels(table, i)]
    if table.find("time") or table.find("round"):
        return next(iter(candidates), None)
    candidates = [i for i in candidates if content.is_distinct(table, i)]
    # A name that repeats in a typed table is a slip; among records, such as a map's, it is usual.
    return next(iter(candidates or (named if table.separator else [])), None)


def _by_position(table: Sheet) -> PositionColumns:
    """The documented reading of a table that names no axes, if the content bears it out."""
    width = table.width
    columns = [i for i in range(width) if table.names[i] or not table.header]
    if table.typed or (table.header and (len(columns) != 2 or any(map(names.role, table.header)))):
        has = reporting.listed(table, columns)
        problem = f"no position in the columns {has}: none are x and y, or longitude and latitude"
        raise refusal(table.path, problem, _choices(table))
    if table.header:
        _require_known_units(table, axes := dict(zip("xy", columns, strict=True)))
        return PositionColumns(0 if columns[0] else None, axes)
    if header.may_be_numbering(table) and width < 5:
        orders = {2: ["x,y"], 3: ["id,x,y", "x,y,z"], 4: ["id,x,y,z"]}[width]
        choices = [choice for order in orders for choice in header.numbered_or_not(order)]
        raise refusal(table.place(0), header.NUMBERING, choices)
    usual = header.usual_width(table.top(200))
    if width > 4 or width < 2:
        is_movement = not (table.widths % 3).any()
        choices = [*[_BONNMOTION][:is_movement], *_choices(table)]
        problem = f"expected rows of x y, id x y or id x y z{reporting.if_transposed(table)}"
        raise refusal(table.path, problem, choices)
    for row in np.flatnonzero(table.widths != usual)[:1]:
        raise table.error(row, header.misfit(table, row, usual))
    has_id = width > 2 and content.may_hold_labels(table, 0) and not _has_angles(table, 0)
    axes = dict(zip("xyz", range(has_id, width), strict=False))
    if degrees := _in_degrees(table, axes["x"], axes["y"]):
        axes = degrees | ({"Altitude": axes["z"]} if "z" in axes else {})
    elif width - has_id > 3 or not all(_has_numbers(table, i) for i in axes.values()):
        problem = f"its columns are not x y, id x y or id x y z{reporting.if_transposed(table)}"
        raise refusal(table.path, problem, _choices(table))
    if has_id and not content.is_distinct(table, 0):
        if width == 4 and _all_start_at_0(table):
            return PositionColumns(0, {"x": 2, "y": 3}, time=1)
        again = np.setdiff1d(np.arange(len(table)), np.unique(table.column(0), True)[1])[0]
        orders = ["id,time,x,y", "time,id,x,y"] if width == 4 else ["x,y,z"]
        choices = [Choice("columns", order, "these are its columns") for order in orders]
        raise refusal(table.place(again), f"vertex {table.row(again)[0]} is listed twice", choices)
    return PositionColumns(0 if has_id else None, axes)


def _has_angles(table: Sheet, column: int) -> bool:
    return any("°" in text or "." in text for text in table.sample(column) if cells.compass(text))


def _has_numbers(table: Sheet, column: int) -> bool:
    return any(map(cells.is_number, table.sample(column))) or not table.sample(column)


def _all_start_at_0(table: Sheet) -> bool:
    """Whether the second column is a time, as in Cooja's positions.dat."""
    firsts = np.unique(table.column(0), return_index=True)[1]
    times = table.numbers(1)
    return len(firsts) > 1 and not times[firsts].any() and len(firsts) == (times == 0).sum()


def _may_be_angles(table: Sheet, column: int, limit: int = 360) -> bool:
    values = table.numbers(column, gaps=True)
    return content.holds_fractions(table, column) and not (np.abs(values) > limit).any()


def _choices(table: Sheet) -> list[Choice]:
    """Neighbouring columns of numbers, those with fractions first."""
    width = min(table.width, content.MOST_COMPARED)
    numeric = [i for i in range(width) if content.holds_numbers(table, i)]
    starts = [i for i in numeric if i + 1 in numeric]
    starts.sort(key=lambda i: (-sum(content.holds_fractions(table, j) for j in (i, i + 1)), not i))
    choices = []
    for start in starts[:3]:
        rest = [i for i in range(width) if i not in (start, start + 1)]
        ids = [
            i for i in rest if content.may_hold_labels(table, i) and content.is_distinct(table, i)
        ]
        roles = dict.fromkeys(ids[:1], "id") | {start: "x", start + 1: "y"}
        meaning = f"x in {table.name(start)} and y in {table.name(start + 1)}"
        choices.append(reporting.choice(table, roles, meaning))
        for north, east in (start, start + 1), (start + 1, start):
            if (
                start == starts[0]
                and _may_be_angles(table, north, 90)
                and _may_be_angles(table, east)
            ):
                roles |= {north: "latitude", east: "longitude"}
                choices.append(reporting.choice(table, roles, "degrees"))
    return choices
