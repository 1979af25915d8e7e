"""A table as people save it: finds the header under any title, and checks the rows' widths."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from typing import Any

from vicinal.errors import InputError
from vicinal.topologies import cells, columns
from vicinal.topologies.delimited import (
    SEPARATORS,
    Row,
    find_separator,
    is_comment,
    split_rows,
    split_words,
)
from vicinal.topologies.graph import Label
from vicinal.topologies.notes import counted, quoted

MAX_TITLE_ROWS = 30

_EXCEL_SEPARATOR = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*', re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


class Table:
    """`rows` all have `width` cells. `header` is empty if the file has none."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.notes: list[str] = []
        lines = text.split("\n")
        if stated := _EXCEL_SEPARATOR.fullmatch(lines[0]):
            lines[0] = ""
        self.separator = stated[1] if stated else find_separator(lines)
        self.comments = list(takewhile(is_comment, filter(str.strip, lines)))
        self.rows = split_rows(lines, self.separator, path)
        self.header = self._take_header() if self.rows else []
        if not self.rows:
            raise InputError(f"{path} has no rows of data")
        self.roles = columns.roles(self.header)
        self.width = len(self.header) or _usual_width(self.rows)
        self._square_off()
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
        if "" in found:
            row, i = next((r, i) for r in self.rows for i in label_columns if not r.cells[i])
            raise self.error(row, f"{self.name(i)} is empty; it should name a vertex")
        return found

    def number(self, row: list[str], column: int) -> float:
        return cells.number(row[column], self.name(column), self._decimal_comma)

    def value(self, row: list[str], column: int) -> Any:
        return cells.value(row[column], self.name(column), self._decimal_comma)

    @cached_property
    def _decimal_comma(self) -> bool:
        return any(cells.shows_decimal_comma(cell) for row in self.rows for cell in row.cells)

    def _take_header(self) -> list[str]:
        start = self._known_header()
        if start is None:
            start = self._title_rows()
            has_header = self._names_over_numbers(start)
        else:
            has_header = True
        if start:
            title = quoted(" ".join(self.rows[0].cells).strip())
            self.notes.append(f"skipped {counted(start, 'title row')}, from {title}")
        if not has_header:
            self.rows = self.rows[start:]
            return self._commented_header()
        header, body = self.rows[start], self.rows[start + 1 :]
        names = _names(header.cells)
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise self.error(header, f"two columns are named {quoted(name)}")
        self.rows = [row for row in body if row.cells != header.cells]
        if repeats := len(body) - len(self.rows):
            self.notes.append(f"skipped {counted(repeats, 'repeat')} of the header")
        return names

    def _known_header(self) -> int | None:
        for index, row in enumerate(self.rows[:MAX_TITLE_ROWS]):
            if len(row.cells) > 1 and all(map(cells.is_number, row.cells)):
                break
            names = _names(row.cells)
            if not (pair := columns.telling(names)):
                continue
            below = [other.cells for other in self.rows[index + 1 : index + 4]]
            if len(row.cells) == 1 and below and columns.telling(below[0]):
                continue  # a title such as "Links from source to target"
            # One-letter names also serve as vertices, as in the edge list `u v / v w`.
            if all(len(names[i]) == 1 for i in pair) and not self._names_over_numbers(index, pair):
                continue
            return index
        return None

    def _title_rows(self) -> int:
        """How many rows at the top are words that do not fit the table below."""
        width, last = _usual_width(self.rows), self.rows[-1].cells
        for index, row in enumerate(self.rows[:MAX_TITLE_ROWS]):
            lone = len(row.cells) == 1 < width
            misfit = len(row.cells) != width and cells.is_number(last[0])
            if cells.is_number(row.cells[0]) or not (lone or misfit):
                return index
        return 0

    def _names_over_numbers(self, index: int, among: tuple[int, ...] = ()) -> bool:
        """Whether this row has no numbers, and one of its columns has only numbers below."""
        row, below = _names(self.rows[index].cells), self.rows[index + 1 : index + 6]
        if not below or any(map(cells.is_number, row)):
            return False
        return any(
            all(cells.is_number(other.cells[i]) for other in below if i < len(other.cells))
            for i in among or range(len(row))
            if i < len(below[0].cells) and not cells.is_missing(row[i] or "unnamed")
        )

    def _commented_header(self) -> list[str]:
        """SNAP and numpy write the header as a comment."""
        for comment in reversed(self.comments[-2:]):
            text = comment.lstrip("#% \t")
            for names in [name.strip() for name in text.split(self.separator)], split_words(text):
                if len(names) == _usual_width(self.rows) and columns.telling(names):
                    return names
        return []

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
        first_cells = self.column(0)
        if _TOTAL.fullmatch(last := first_cells.pop()) and first_cells and last not in first_cells:
            raise self.error(self.rows[-1], f"{last!r} looks like a summary row; delete it")

    def _note_late_comments(self, lines: list[str]) -> None:
        """A row whose first vertex is named `#3` looks like a comment, so say what was skipped."""
        late = [number for number, line in enumerate(lines, 1) if is_comment(line)]
        if late := late[len(self.comments) :]:
            self.notes.append(f"skipped {counted(len(late), 'comment')}, from line {late[0]}")


def _names(row: list[str]) -> list[str]:
    """A header that was typed by hand may use another separator than the rows under it."""
    return re.split(r"[\s,;]+", row[0]) if len(row) == 1 else row


def _usual_width(rows: list[Row]) -> int:
    # Ties go to the later rows, which are not titles.
    return Counter(len(row.cells) for row in reversed(rows[:200])).most_common(1)[0][0]
