"""Which columns of a table of sensor readings hold the vertex, the round and the values."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies.choices import Choice, refusal
from vicinal.topologies.graph import Label
from vicinal.topologies.tables import cells, content, header, names, reporting, times
from vicinal.topologies.tables.table import Sheet
from vicinal.wording import quoted

OPTION = "readings_columns"

_NEEDED = "it needs the columns vertex, round and value; it has"
_TRANSPOSE = "; a table with a row for each vertex and a column for each round must be transposed"
_LATEST_ROUND = 10**8  # a time beyond this is one since 1970
_COUNTER = re.compile(r"(.*#|id|index|row|no\.?|n|.*number)", re.IGNORECASE)


class ReadingColumns(NamedTuple):
    vertex: int | None  # None if each of `values` is a vertex's own column
    when: list[int]
    are_rounds: bool  # or else times
    values: dict[int, Label]  # each column's name, or its vertex
    quantity: int | None = None  # names what the value in its row measures


def find(table: Sheet, vertices: Collection[Label] | None) -> ReadingColumns:
    """`vertices` are those of the graph, if it is known."""
    if not table.header and not table.typed:
        return _by_position(table, vertices)
    when, are_rounds = _when(table)
    vertex = _vertex(table)
    free = [i for i, name in enumerate(table.names) if name and i != vertex and i not in when]
    if vertex is None and when and (own := _column_for_each(table, free, vertices)):
        return ReadingColumns(None, when, are_rounds, own)
    if vertex is None or not when:
        has = reporting.listed(table, list(range(table.width)))
        problem = f"{_NEEDED} {has}{'' if vertex is None or len(free) < 2 else _TRANSPOSE}"
        raise refusal(table.path, problem, _choices(table, vertices))
    values = [i for i in table.find("value") if i in free]
    if len(values) > 1:
        raise _named_twice(table, "value", values)
    quantity = next((i for i in table.find("quantity") if i in free and values), None)
    if values and quantity is None and not are_rounds and values[0] not in table.typed:
        _refuse_unnamed_quantity(table, vertex, values[0], free)
    values = values or [i for i in free if not _counts_rows(table, i)] or free
    if not values:
        raise InputError(f"{table.path} has no column of values beside the vertex and the round")
    return ReadingColumns(vertex, when, are_rounds, {i: table.names[i] for i in values}, quantity)


def _refuse_unnamed_quantity(table: Sheet, vertex: int, value: int, free: list[int]) -> None:
    """Words that take turns in a vertex's rows may say what each row measures."""
    for i in free:
        is_words = not any(map(cells.is_number, table.sample(i))) and i != value
        repeats = len(table.distinct(vertex)) < _distinct_pairs(table, vertex, i) <= len(table) / 2
        if is_words and repeats and not times.holds_times(table, i):
            choices = [
                _choice(table, {i: "quantity"}, f"a reading is a dict by {table.name(i)}"),
                _choice(table, {value: "value"}, "all rows measure one thing"),
            ]
            raise refusal(table.path, f"{table.name(i)} may name what a row measures", choices)


def _vertex(table: Sheet) -> int | None:
    columns = table.find("vertex", loose=True)
    if len(columns) > 1 and table.find("vertex"):
        raise _named_twice(table, "vertex", columns)
    columns = [i for i in columns if not content.counts_rows(table, i)] or columns
    if not columns or table.find("vertex") or not content.counts_rows(table, columns[0]):
        return next(iter(columns), None)
    # An `id` that counts the rows is the vertex only if no other column could be.
    free = [i for i, name in enumerate(table.names) if name and not names.role(name)]
    rivals = [i for i in free if content.may_hold_labels(table, i)]
    if rivals and len(free) + len(table.find("value")) > 1:
        choices = [_choice(table, {i: "vertex"}) for i in [*rivals[:2], columns[0]]]
        raise refusal(table.path, f"{table.name(columns[0])} may only count the rows", choices)
    return columns[0]


def _when(table: Sheet) -> tuple[list[int], bool]:
    """The column of rounds, or those that make up a time; and which of the two."""
    rounds, clocks = table.find("round"), table.find("time", loose=True)
    if any(i in table.typed for i in clocks) and not any(i in table.typed for i in rounds):
        rounds = []
    if len(rounds) > 1:
        raise _named_twice(table, "round", rounds)
    dates = [i for i in clocks if names.key(table.names[i]) == "date"]
    if not rounds and dates and names.key(table.names[clocks[0]]) == "time":
        return [dates[0], clocks[0]], False
    if not (columns := (rounds or clocks)[:1]):
        return _row_names(table)
    [column], key = columns, names.key(table.names[columns[0]])
    if times.holds_times(table, column) or key in ("timestamp", "datetime", "date"):
        return columns, False
    if not rounds and table.unit(column) not in ("", "round", "rounds", "step", "steps"):
        return columns, False
    if not content.holds_numbers(table, column):
        return columns, bool(rounds)  # reading it names the cell
    numbers = table.numbers(column, gaps=True)
    numbers = numbers[~np.isnan(numbers)]
    if _are_since_1970(table, column) and column not in table.typed:
        choice = _choice(table, {column: "timestamp"}, "the earliest time is round 0")
        problem = f"{table.name(column)} starts at {numbers.min():.0f}, a round that no run reaches"
        raise refusal(table.path, problem, [choice])
    if not table.find("time") and not rounds and numbers.min() > 1:  # T may be a temperature
        choices = [_choice(table, {column: role}) for role in ("round", "timestamp")]
        raise refusal(table.path, f"{table.name(column)} may be a time or a value", choices)
    is_time = (numbers % 1).any() or _are_since_1970(table, column)
    return columns, bool(rounds) or not is_time


def _row_names(table: Sheet) -> tuple[list[int], bool]:
    """pandas writes the times of a frame as its index, which has no name."""
    if not table.header or table.names[0] or 0 in table.typed:
        return [], False
    if times.holds_times(table, 0):
        return [0], False
    return ([], False) if table.find("vertex", loose=True) else ([0], True)


def _column_for_each(
    table: Sheet, columns: list[int], vertices: Collection[Label] | None
) -> dict[int, Label]:
    """The vertex of each column, if all are named after one: `7`, or else `sensor_7`."""
    own = cells.labels([table.names[i] for i in columns])
    if vertices is None:
        return dict(zip(columns, own, strict=True)) if len(columns) > 1 else {}
    parts = [re.fullmatch(r"(\D+)(\d+)", str(label)) for label in own]
    numbered = [specs.label(part[2]) for part in parts if part]
    prefixes = {part[1] for part in parts if part}

    def fit(labels: list[Label]) -> bool:
        return len(set(labels)) == len(columns) and all(label in vertices for label in labels)

    if fit(own):
        return dict(zip(columns, own, strict=True))
    if len(prefixes) != 1:
        return {}
    if names.role(*prefixes) == "vertex" and fit(numbered):
        return dict(zip(columns, numbered, strict=True))
    from_0: list[Label] = [label - 1 for label in numbered if isinstance(label, int)]
    choices = [
        _choice(
            table, dict(zip(columns, map(str, labels), strict=True)), "a column for each vertex"
        )
        for labels in filter(fit, (numbered, from_0))
    ]
    if choices:
        problem = f"{reporting.listed(table, columns)} may be vertices or quantities"
        raise refusal(table.path, problem, choices)
    return {}


def _counts_rows(table: Sheet, column: int) -> bool:
    return bool(_COUNTER.fullmatch(table.names[column])) and content.counts_rows(table, column)


def _by_position(table: Sheet, vertices: Collection[Label] | None) -> ReadingColumns:
    problem = f"{_NEEDED} {table.width} without a header"
    if header.may_be_numbering(table):
        problem = f"{header.NUMBERING}; columns for each vertex need one named round beside them"
        fits = table.width == 3 and _holds_vertices(table, 0, vertices)
        choices = header.numbered_or_not("vertex,round,value", OPTION) if fits else []
        raise refusal(table.place(0), problem, choices)
    if names.role(table.row(0)[0]) == "vertex" and table.row(0)[0] not in (vertices or ()):
        raise InputError(f"{table.path}: {_NEEDED} {quoted(table.row(0))}{_TRANSPOSE}")
    if vertices and _may_head_own_columns(table, vertices):
        meaning = "its first row is a header, with a column for each vertex"
        raise refusal(table.path, problem, [Choice(OPTION, f"round={table.row(0)[0]}", meaning)])
    if table.width == 3:
        if _holds_vertices(table, 0, vertices) or not _holds_vertices(table, 1, vertices):
            are_times = times.holds_times(table, 1) or _are_since_1970(table, 1)
            return ReadingColumns(0, [1], not are_times, {2: "value"})
        problem = "its second column names the vertices, and its first does not"
    raise refusal(table.path, problem, _choices(table, vertices))


def _may_head_own_columns(table: Sheet, vertices: Collection[Label]) -> bool:
    first, *others = table.row(0)
    if first in vertices or cells.is_number(first) or len(table) == 1:
        return False
    is_above_numbers = content.holds_numbers(table.select(slice(1, None)), 0)
    return is_above_numbers and all(label in vertices for label in cells.labels(others))


def _are_since_1970(table: Sheet, column: int) -> bool:
    if not content.holds_numbers(table, column):
        return False
    return bool(np.nanmin(table.numbers(column, gaps=True)) >= _LATEST_ROUND)


def _holds_vertices(table: Sheet, column: int, vertices: Collection[Label] | None) -> bool:
    if not content.may_hold_labels(table, column) or times.holds_times(table, column):
        return False
    labels = cells.labels(table.sample(column))
    return vertices is None or 2 * sum(label in vertices for label in labels) > len(labels)


def _choices(table: Sheet, vertices: Collection[Label] | None) -> list[Choice]:
    """Vertex and round as the pairs of columns that best tell the rows apart."""
    columns = range(min(table.width, content.MOST_COMPARED))
    numeric = [i for i in columns if content.holds_numbers(table, i)]
    whole = [i for i in numeric if all(map(str.isdigit, table.sample(i)))]
    rounds = [i for i in whole if not _are_since_1970(table, i)]
    clocks = whole + [i for i in columns if times.holds_times(table, i)]
    pairs = [
        (v, r) for v in columns if _holds_vertices(table, v, vertices) for r in clocks if v != r
    ]
    roles_of = [names.role(name) for name in table.names]  # no option goes against a known name
    pairs = [
        (v, r)
        for v, r in pairs
        if roles_of[v] in (None, "vertex") and roles_of[r] in (None, "round", "time")
    ]
    pairs.sort(key=lambda pair: (-_distinct_pairs(table, *pair), -len(table.distinct(pair[0]))))
    choices = []
    for vertex, when in pairs[:3]:
        values = [i for i in numeric if i not in (vertex, when)]
        values.sort(key=lambda i: i in whole)
        roles = {vertex: "vertex", when: "round" if when in rounds else "timestamp"}
        choices += [_choice(table, roles | {value: "value"}) for value in values[:1]]
    return choices


def _distinct_pairs(table: Sheet, first: int, second: int) -> int:
    return len(np.unique(table.column(first) * len(table.texts) + table.column(second)))


def _named_twice(table: Sheet, role: str, columns: list[int]) -> InputError:
    problem = f"more than one column is named for the {role}: {reporting.listed(table, columns)}"
    return refusal(table.path, problem, [_choice(table, {i: role}) for i in columns])


def _choice(table: Sheet, roles: dict[int, str], meaning: str = "") -> Choice:
    meaning = meaning or ", ".join(f"{role} in {table.name(i)}" for i, role in roles.items())
    return reporting.choice(table, table.typed | roles, meaning, OPTION)
