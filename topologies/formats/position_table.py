"""Tables with a row per vertex and its position."""

from vicinal.errors import InputError
from vicinal.topologies import positions
from vicinal.topologies.builder import Builder
from vicinal.topologies.tables import cells
from vicinal.topologies.tables.table import TextTable

_DEGREES = {"Longitude": 360, "Latitude": 90}  # some files count longitudes from 0 to 360


def has_position_header(table: TextTable) -> bool:
    return {"x", "y"} <= table.roles.keys() or _DEGREES.keys() <= table.roles.keys()


def read(table: TextTable) -> Builder:
    vertex, axes = _named_columns(table) if has_position_header(table) else _by_width(table)
    used = [vertex, *axes.values()]
    others = {i: table.name(i) for i in range(table.width) if i not in used}
    columns = ", ".join(f"{axis} in {table.name(i)}" for axis, i in axes.items())
    naming = "vertices numbered from 0" if vertex is None else f"id in {table.name(vertex)}"
    labels = {} if vertex is None else table.labels(vertex)
    builder = Builder(f"read as positions ({naming}, {columns}), {table.describe()}", *table.notes)
    with table.reading() as rows:
        for number, row in enumerate(rows):
            point = {axis: _coordinate(table, row, i, axis) for axis, i in axes.items()}
            attrs = table.attributes(row, others)
            attrs.update(positions.attributes(list(point.values())) if "x" in axes else point)
            builder.declare(number if vertex is None else labels[row[vertex]], attrs)
    return builder


def _named_columns(table: TextTable) -> tuple[int | None, dict[str, int]]:
    roles = table.roles
    names = "xyz" if {"x", "y"} <= roles.keys() else _DEGREES
    axes = {axis: roles[axis] for axis in names if axis in roles}
    leading = range(min(axes.values()))
    # Failing a known name, the id is the first column before the coordinates that has any name.
    unknown = next((i for i in leading if table.header[i]), None)
    return roles.get("vertex", unknown), axes


def _by_width(table: TextTable) -> tuple[int | None, dict[str, int]]:
    advice = "name the columns in a header: id,x,y or id,x,y,z"
    if table.header and (table.width > 3 or table.roles.keys() & {"x", "y", "z", *_DEGREES}):
        raise InputError(f"{table.path}: no position in the columns {table.header}; {advice}")
    if not 2 <= table.width <= 4:
        raise table.error(table.rows[0], f"expected x y, id x y or id x y z; or {advice}")
    has_id = table.width == 4 or (table.width == 3 and not _has_fractions(table.column(0)))
    axes = dict(zip("xyz", range(has_id, table.width), strict=False))
    return (0 if has_id else None), axes


def _has_fractions(texts: list[str]) -> bool:
    names = [label for label in cells.labels(texts).values() if isinstance(label, str)]
    return all(map(cells.is_number, names)) and not all(map(str.isdigit, names))


def _coordinate(table: TextTable, row: list[str], column: int, axis: str) -> float:
    value, limit = table.number(row, column), _DEGREES.get(axis, positions.MAX_COORDINATE)
    if abs(value) > limit:
        raise InputError(f"{axis} must be between -{limit:g} and {limit:g}, got {row[column]}")
    return value
