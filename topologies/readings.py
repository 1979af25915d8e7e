"""Sensor readings: a table of vertex, round, value."""

import os
from typing import Any

from vicinal.errors import InputError
from vicinal.topologies.graph import Label
from vicinal.topologies.tables import cells
from vicinal.topologies.tables.table import TextTable
from vicinal.topologies.text import read_text
from vicinal.wording import quoted


def read_readings(path: str | os.PathLike[str]) -> dict[Label, dict[int, Any]]:
    """Each vertex's value by round. A cell that is empty, `NA` or `NaN` gives no reading.

    If several columns hold values and none is named `value`, a reading is a dict of them.
    """
    table = TextTable(read_text(path), str(path))
    vertex, round_, measured = _columns(table)
    for column in measured:
        table.require_one_kind(column)
    labels = table.labels(vertex)
    readings: dict[Label, dict[int, Any]] = {}
    with table.reading() as rows:
        for row in rows:
            label, when = labels[row[vertex]], table.number(row, round_)
            if when < 0 or not when.is_integer():
                raise InputError(f"a round is a whole number from 0, got {quoted(row[round_])}")
            present = [i for i in measured if not cells.is_missing(row[i])]
            if not present:
                continue
            values = {table.name(i): table.value(row, i) for i in present}
            value = values if len(measured) > 1 else values.popitem()[1]
            first = readings.setdefault(label, {}).setdefault(int(when), value)
            if first != value:
                raise InputError(
                    f"vertex {quoted(label)} has two readings for round {int(when)}: "
                    f"{quoted(first)} and {quoted(value)}"
                )
    if not readings:
        raise InputError(f"{path} has no readings: every value is empty")
    return readings


def _columns(table: TextTable) -> tuple[int, int, list[int]]:
    if table.width == 3 and not table.header:
        return 0, 1, [2]
    if table.width < 3 or not {"vertex", "round"} <= table.roles.keys():
        found = ", ".join(table.header) or f"{table.width} without a header"
        raise InputError(f"{table.path} needs the columns vertex, round and value; it has {found}")
    keys = table.roles["vertex"], table.roles["round"]
    others = [i for i, name in enumerate(table.header) if name and i not in keys]
    if not others:
        raise InputError(f"{table.path} has no column of values beside the vertex and the round")
    return *keys, [table.roles["value"]] if "value" in table.roles else others
