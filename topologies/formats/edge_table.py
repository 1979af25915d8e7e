"""Tables with a row per edge: SNAP and KONECT lists, CSV, TSV and measured link tables."""

import ast
import csv
import io
import re
import unicodedata
from typing import Any

from vicinal.errors import InputError
from vicinal.plain import cell
from vicinal.topologies.builder import DELIVERY, Builder
from vicinal.topologies.formats.export import edge_rows
from vicinal.topologies.graph import Label, Topology
from vicinal.topologies.tables import cells
from vicinal.topologies.tables.delimited import SPACES
from vicinal.topologies.tables.table import TextTable
from vicinal.wording import counted, quoted

_ADVICE = "name the two ends in a header: source,target"
_UNNAMED = {2: "weight", 3: "time"}  # KONECT's columns
_ARROW_OR_LIST = re.compile(r"\S+(:| [-<>=:→]+) \S")  # `a -> b` and `a: b c`


def read(table: TextTable) -> Builder:
    source, target = _ends(table)
    rate = table.roles.get("delivery")
    others = {
        i: table.name(i) if table.header else _UNNAMED[i]
        for i in range(table.width)
        if i not in (source, target, rate)
    }
    for column, name in others.items():
        if name.lower() == "weight":
            others[column] = name if "weight" in table.header else "weight"
            table.require_one_kind(column)
    sources = targets = table.labels(source, target)
    if not {"source", "target"} <= table.roles.keys():
        _refuse_coordinates(table, sources)
    builder = Builder(_reading(table, source, target), *table.notes, directed=rate is not None)
    if table.comments and re.match(r"%\s*bip\b", table.comments[0]):
        sources = {text: f"L{text}" for text in table.column(source)}
        targets = {text: f"R{text}" for text in table.column(target)}
        builder.notes.append("bipartite, each side numbered apart: named L1, ... and R1, ...")
    labels = list(dict.fromkeys([*sources.values(), *targets.values()]))
    for label in sorted(labels) if all(isinstance(v, int) for v in labels) else labels:
        builder.vertex(label)
    builder.notes += _look_alikes(labels)
    with table.reading() as rows:
        for row in rows:
            attrs = _attributes(table, row, others) if others else {}
            if rate is not None:
                attrs[DELIVERY] = _rate(table, row, rate)
            builder.edge(sources[row[source]], targets[row[target]], attrs)
    builder.drop_silent_links()
    return builder


def write_csv(graph: Topology, separator: str = ",") -> str:
    rows = list(edge_rows(graph))
    keys = list(dict.fromkeys(key for _, _, attrs in rows for key in attrs))
    table = [["source", "target", *keys]]
    table += [[u, v, *(attrs.get(key, "") for key in keys)] for u, v, attrs in rows]
    output = io.StringIO()
    minimal, quoting = (
        csv.writer(output, delimiter=separator, lineterminator="\n", quoting=style)
        for style in (csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC)
    )
    for row in table:
        # Unquoted, these would be taken for a comment or another separator.
        risky = any(isinstance(text, str) and re.search(r"[#%;|\s]", text) for text in row)
        (quoting if risky else minimal).writerow(map(cell, row))
    return output.getvalue()


def write_tsv(graph: Topology) -> str:
    return write_csv(graph, "\t")


def write_list(graph: Topology) -> str:
    """A list in SNAP's style, whose header is a comment."""
    return "# " + write_tsv(graph)


def _ends(table: TextTable) -> tuple[int, int]:
    if {"source", "target"} <= table.roles.keys():
        return table.roles["source"], table.roles["target"]
    first = table.rows[0]
    if table.width < 2:
        raise table.error(first, f"an edge needs two vertices, got {quoted(first.cells[0])}")
    if table.header:
        if not _starts_with_ends(table):
            raise InputError(f"{table.path}: no edge in the columns {table.header}; {_ADVICE}")
    elif table.width > 2 + len(_UNNAMED) or _is_matrix(table):
        raise table.error(first, f"not a list of edges (a matrix?); if it is one, {_ADVICE}")
    elif all(_ARROW_OR_LIST.match(" ".join(row.cells[:3])) for row in table.rows):
        raise table.error(first, "expected two vertices a row, with no arrow or colon between")
    elif table.separator != SPACES and _may_be_header(table):
        raise table.error(first, f"{quoted(first.cells)} may be a header or an edge; {_ADVICE}")
    return 0, 1


def _refuse_coordinates(table: TextTable, labels: dict[str, Label]) -> None:
    fractions = {t for t, v in labels.items() if isinstance(v, str) and re.search("[.,]", t)}
    if fractions and all(map(cells.is_number, labels)):
        for row in table.rows:
            if found := fractions.intersection(row.cells[:2]):
                problem = f"{min(found)} looks like a coordinate, not a vertex"
                raise table.error(row, f"{problem}; for positions give --radius, or else {_ADVICE}")


def _starts_with_ends(table: TextTable) -> bool:
    """Whether nothing in a header of unfamiliar names says that the ends are elsewhere."""
    roles, names = table.roles, {name.lower() for name in table.header[:2]}
    in_place = roles.get("source", 0) == 0 and roles.get("target", 1) == 1
    row_numbers = roles.get("vertex") == 0 and table.width > 2
    other_data = roles.get("delivery", 2) < 2 or names & {"", "weight"}
    return in_place and not row_numbers and not other_data


def _is_matrix(table: TextTable) -> bool:
    square = 2 < table.width == len(table.rows)
    return square and all(row.cells[i] == "0" for i, row in enumerate(table.rows))


def _may_be_header(table: TextTable) -> bool:
    """Whether the first row holds two names that no other row mentions."""
    names, rest = set(table.rows[0].cells[:2]), table.rows[1:]
    if not rest or any(map(cells.is_number, table.rows[0].cells)):
        return False
    return all(names.isdisjoint(row.cells) for row in rest)


def _reading(table: TextTable, source: int, target: int) -> str:
    ends = f"from {table.name(source)} to {table.name(target)}"
    if "delivery" in table.roles:
        rates = table.name(table.roles["delivery"])
        return f"read as a link table ({ends}, delivery rate in {rates}), {table.describe()}"
    if table.header:
        return f"read as edges ({ends}), {table.describe()}"
    if table.width > 2 and cells.is_number(table.rows[0].cells[2]):
        return f"read as weighted edges, {table.describe()}; with a radius it is read as positions"
    return f"read as edges, {table.describe()}"


def _attributes(table: TextTable, row: list[str], names: dict[int, str]) -> dict[str, Any]:
    if not table.header and table.width == 3 and row[2].startswith("{"):  # nx.write_edgelist
        try:
            return dict(ast.literal_eval(row[2]))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise InputError(f"{quoted(row[2])} is not a dict of plain values") from None
    return table.attributes(row, names)


def _rate(table: TextTable, row: list[str], column: int) -> float:
    rate = table.number(row, column)
    if re.search("%|percent|pct", table.name(column).lower()) and not row[column].endswith("%"):
        rate /= 100
    if not 0 <= rate <= 1:
        raise InputError(
            f"{table.name(column)} must be from 0 to 1, got {row[column]}; "
            "for percentages put % in the header or in the cells"
        )
    return rate


def _look_alikes(labels: list[Label]) -> list[str]:
    if all(isinstance(label, int) for label in labels):
        return []
    groups: dict[str, list[Label]] = {}
    for label in labels:
        key = unicodedata.normalize("NFKC", str(label)).casefold().lstrip("0")
        groups.setdefault("".join(key.split()), []).append(label)
    alike = [group for group in groups.values() if len(group) > 1]
    if not alike:
        return []
    return [f"kept apart {counted(len(alike), 'set')} of look-alike names, such as {alike[0]}"]
