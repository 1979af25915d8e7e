"""A table as people save it: its header, rows of one width, and errors that name the line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from typing import Any

from vicinal.errors import InputError
from vicinal.topologies.graph import Label
from vicinal.topologies.tables import cells, columns, header
from vicinal.topologies.tables.delimited import (
    SEPARATORS,
    Row,
    find_separator,
    is_comment,
    split_rows,
)
from vicinal.wording import counted, quoted

_EXCEL_SEPARATOR = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*', re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


class TextTable:
    """`rows` all have `width` cells. `header` is empty if the file has none."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        lines = text.split("\n")
        if stated := _EXCEL_SEPARATOR.fullmatch(lines[0]):
            lines[0] = ""
        self.separator = stated[1] if stated else find_separator(lines)
        self.comments = list(takewhile(is_comment, filter(str.strip, lines)))
        rows = split_rows(lines, self.separator, path)
        if not rows:
            raise InputError(f"{path} is empty")
        commented = header.in_comments(self.comments, self.separator, rows)
        self.header, self.rows, self.notes = header.split_off(rows, commented, path)
        if not self.rows:
            raise InputError(f"{path} has no rows of data")
        self.roles = columns.roles(self.header)
        self.width = len(self.header) or header.usual_width(self.rows)
        self._square_off()
        self._refuse_summary_row()
        if "#" in text or "%" in text:
            self._note_late_comments(lines)

    def describe(self) -> str:
        return f"separated by {SEPARATORS[self.separator]}" + ("" if self.header else ", no header")

    def name(self, column: int) -> str:
        return (self.header[column] if self.header else "") or f"column {column + 1}"

    def column(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def error(self, row: Row, problem: object) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {problem}")

    @contextmanager
    def reading(self) -> Iterator[Iterator[list[str]]]:
        """Gives each row's cells; an `InputError` in the block gets the line being read."""
        current = self.rows[0]

        def each() -> Iterator[list[str]]:
            nonlocal current
            for current in self.rows:
                yield current.cells

        try:
            yield each()
        except InputError as error:
            raise self.error(current, error) from None

    def labels(self, *label_columns: int) -> dict[str, Label]:
        """The label for each text in these columns, in order of appearance."""
        found = cells.labels(row.cells[i] for row in self.rows for i in label_columns)
        names = [text for text, label in found.items() if isinstance(label, str)]
        words = [text for text in names if not cells.is_number(text)]
        # Among names, NA may be Namibia. Among numbers it is a gap.
        gaps = set(words) if all(map(cells.is_placeholder, words)) else {""} & set(words)
        for row in self.rows if gaps else ():
            for i in label_columns:
                if row.cells[i] in gaps:
                    held = quoted(row.cells[i]) if row.cells[i] else "empty"
                    raise self.error(row, f"{self.name(i)} is {held}; it should name a vertex")
        if 0 < len(names) < len(found):
            count = counted(len(names), "vertex")
            self.notes.append(f"{count} named by text among numbered ones, as {quoted(names[0])}")
        return found

    def attributes(self, row: list[str], names: Mapping[int, str]) -> dict[str, Any]:
        """The row's values in these columns, less empty cells and an `NA` among numbers."""
        return {
            name: self.value(row, i)
            for i, name in names.items()
            if row[i] and not (cells.is_missing(row[i]) and i in self._numeric_columns)
        }

    def require_one_kind(self, column: int) -> None:
        """A stray word among numbers would otherwise fail far away, inside the program."""
        for row in self.rows if column in self._numeric_columns else ():
            text = row.cells[column]
            if not cells.is_number(text) and not cells.is_missing(text):
                problem = f"{self.name(column)} holds numbers, but here it is {quoted(text)}"
                raise self.error(row, problem)

    def number(self, row: list[str], column: int) -> float:
        return cells.number(row[column], self.name(column), self._decimal_comma)

    def value(self, row: list[str], column: int) -> Any:
        return cells.value(row[column], self.name(column), self._decimal_comma)

    @cached_property
    def _numeric_columns(self) -> set[int]:
        return {i for i in range(self.width) if any(map(cells.is_number, self.column(i)))}

    @cached_property
    def _decimal_comma(self) -> bool:
        return any(cells.shows_decimal_comma(cell) for row in self.rows for cell in row.cells)

    def _square_off(self) -> None:
        for row in self.rows:
            missing = self.width - len(row.cells)
            if missing < 0 or (missing and not self.header):
                expected = "the header has" if self.header else "other rows have"
                problem = f"{counted(len(row.cells), 'cell')} where {expected} {self.width}"
                if missing < 0 and self.separator == ",":
                    problem += "; a cell with a comma, also a decimal one, needs quotes"
                raise self.error(row, f"{problem}: {quoted(self.separator.join(row.cells))}")
            row.cells.extend([""] * missing)

    def _refuse_summary_row(self) -> None:
        first, *rest = self.rows[-1].cells
        if not _TOTAL.fullmatch(first) or any(first in row.cells for row in self.rows[:-1]):
            return
        if rest and (cells.is_number(rest[0]) or not rest[0]):
            raise self.error(self.rows[-1], f"{first!r} looks like a summary row; delete it")

    def _note_late_comments(self, lines: list[str]) -> None:
        """A row whose first vertex is named `#3` looks like a comment, so say what was skipped."""
        late = [number for number, line in enumerate(lines, 1) if is_comment(line)]
        if late := late[len(self.comments) :]:
            self.notes.append(f"skipped {counted(len(late), 'comment')}, from line {late[0]}")
