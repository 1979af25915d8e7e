"""A table's cells, held by column so that each distinct text is looked at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import firsts_of
from vicinal.errors import InputError
from vicinal.topologies.choices import SKIP
from vicinal.topologies.graph import Label
from vicinal.topologies.tables import cells, names
from vicinal.topologies.tables.bulk import PlainRows
from vicinal.wording import counted, quoted

Ints = NDArray[np.int64]
Row = tuple[int, list[str]]  # its line, and its cells
Mask = NDArray[np.bool_]

_SAMPLE = 1000  # distinct cells that tell what a column holds


@dataclass(eq=False)
class Sheet:
    """Row r has the `widths[r]` cells from `codes[starts[r]]` on, each an index into `texts`."""

    path: str
    texts: NDArray[np.object_]  # the first is "", which also stands for a cell that a row lacks
    codes: Ints
    starts: Ints
    widths: Ints
    lines: Ints
    separator: str = ""  # in words; none for the records of a JSON file
    opening: list[str] = field(default_factory=list)  # the first lines, as they are in the file
    notes: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    header_is_short: bool = False  # by one cell, so that the rows may or may not have names
    typed: dict[int, str] = field(default_factory=dict)  # the names that `columns=` gives

    @classmethod
    def of(
        cls, path: str, rows: Iterable[Row], block: PlainRows | None = None, **fields: Any
    ) -> Self:
        """From each row's line and cells, and a block of rows below those."""
        flat, lines, lengths = [""], [], []
        for line, row in rows:
            flat += row
            lines.append(line)
            lengths.append(len(row))
        if not lines and not block:
            raise InputError(f"{path} is empty")
        known: dict[str, int] = defaultdict(count().__next__)

        def coded(texts: list[str]) -> Ints:
            return np.fromiter(map(known.__getitem__, map(str.strip, texts)), np.int64, len(texts))

        codes, widths, numbers = coded(flat), np.array(lengths, int), np.array(lines, int)
        if block:
            height, width = block.cells.shape
            codes = np.append(codes, coded(block.texts)[block.cells])
            widths = np.append(widths, np.full(height, width))
            numbers = np.append(numbers, block.first_line + np.arange(height))
        texts, starts = np.array(list(known), dtype=object), firsts_of(widths) + 1
        return cls(path, texts, codes, starts, widths, numbers, **fields)

    def __len__(self) -> int:
        return len(self.lines)

    def select(self, rows: Any, **changes: Any) -> Self:
        kept = {name: getattr(self, name)[rows] for name in ("starts", "widths", "lines")}
        changes.setdefault("notes", list(self.notes))
        return replace(self, **kept, **changes)

    def skip(self, rows: Mask, why: str) -> Self:
        """The other rows, with a note that counts these."""
        if not rows.any():
            return self
        if rows.all():
            raise InputError(f"{self.path} has only rows {why}")
        note = f"skipped {counted(int(rows.sum()), 'row')} {why}, from {self._at(rows.argmax())}"
        return self.select(~rows, notes=[*self.notes, note])

    @cached_property
    def width(self) -> int:
        return len(self.header) or int(self.widths.max())

    def row(self, row: Any) -> list[str]:
        return self.texts[self.codes[self.starts[row] :][: self.widths[row]]].tolist()

    def top(self, rows: int) -> list[list[str]]:
        return [self.row(row) for row in range(min(rows, len(self)))]

    def column(self, column: int) -> Ints:
        return self.codes[np.where(self.widths > column, self.starts + column, 0)]

    def distinct(self, column: int) -> Ints:
        if column not in self._distinct:
            codes = self.column(column)
            is_wide = len(self.texts) > 8 * len(self)  # counting would cost more than sorting
            found = np.unique(codes) if is_wide else np.flatnonzero(np.bincount(codes))
            self._distinct[column] = found
        return self._distinct[column]

    def sample(self, column: int) -> list[str]:
        """Some of the column's distinct cells, less the missing ones."""
        codes = self.distinct(column)
        texts = self.texts[codes[:: len(codes) // _SAMPLE + 1]]
        return [text for text in texts if not cells.is_placeholder(text)]

    def name(self, column: int) -> str:
        """The column, in a note or an error."""
        return (self.header[column] if self.header else "") or f"column {column + 1}"

    @cached_property
    def names(self) -> list[str]:
        """The typed name of each column, or else its header; none if it is skipped."""
        own = ["" if names.is_index(name) else name for name in self.header] or [""] * self.width
        typed = [self.typed.get(i, name) for i, name in enumerate(own)]
        return ["" if name == SKIP else name for name in typed]

    def find(self, role: str, loose: bool = False) -> list[int]:
        """The columns that are named for a role. Typed names overrule the header."""
        typed = [self.typed.get(i, "") for i in range(self.width)]
        return names.find(typed, role, loose=True) or names.find(self.names, role, loose)

    def unit(self, column: int) -> str:
        return names.unit(self.typed.get(column, "")) or names.unit(self.name(column))

    def separated(self) -> str:
        """To end a note."""
        return f", separated by {self.separator}" if self.separator else ""

    def place(self, row: Any) -> str:
        return f"{self.path}, {self._at(row)}"

    def error(self, row: Any, problem: object) -> InputError:
        return InputError(f"{self.place(row)}: {problem}")

    def convert(self, column: int, function: Callable[[str], Any], kind: type = object) -> Any:
        """An array with a function of each row's cell. An `InputError` gets the cell's line."""
        codes, distinct = self.column(column), self.distinct(column)
        found: list[Any] = []
        try:
            found.extend(map(function, self.texts[distinct].tolist()))
        except InputError as error:
            raise self.error(np.argmax(codes == distinct[len(found)]), error) from None
        index = np.empty(len(self.texts), np.intp)
        index[distinct] = np.arange(len(distinct))
        return np.fromiter(found, kind, len(found))[index[codes]]

    def numbers(self, column: int, gaps: bool = False) -> NDArray[np.float64]:
        """With `gaps`, a missing number is NaN."""
        what, comma = self.name(column), self.decimal_comma

        def number(text: str) -> float:
            return np.nan if gaps and cells.is_missing(text) else cells.number(text, what, comma)

        return self.convert(column, float if self._is_plain(column) else number, float)

    def values(self, column: int, one_kind: bool = False) -> NDArray[np.object_]:
        """None for an empty cell, and for an `NA` among numbers.

        `one_kind` refuses a stray word among numbers, which would otherwise fail in the program.
        """
        what, comma = self.name(column), self.decimal_comma
        numeric = any(map(cells.is_number, self.sample(column)))

        def value(text: str) -> Any:
            found = cells.value(text, what, comma)
            if type(found) in (int, float):
                return found
            if not text or ((numeric or one_kind) and cells.is_missing(text)):
                return None
            if one_kind and numeric and not cells.is_number(text):
                if text.lower().lstrip("+-") in ("inf", "infinity"):
                    return float(text)
                raise InputError(f"{what} holds numbers, but here it is {quoted(text)}")
            return found

        return self.convert(column, float if self._is_plain(column) else value)

    def attributes(self, columns: Mapping[int, str]) -> list[dict[str, Any]]:
        """For each row, its values in these columns under these names."""
        found: list[dict[str, Any]] = []
        for column, name in columns.items():
            values = self.values(column, one_kind=name == "weight").tolist()
            if not found:
                found = [{} if value is None else {name: value} for value in values]
                continue
            for attrs, value in zip(found, values, strict=True):
                if value is not None:
                    attrs[name] = value
        return found or [{} for _ in range(len(self))]

    def gaps(self, *columns: int) -> Mask:
        """The rows that name no vertex in one of these columns."""
        held = np.column_stack([self.column(i) for i in columns])
        codes = np.flatnonzero(np.bincount(held.ravel()))
        words = []
        for code, text in zip(codes.tolist(), self.texts[codes].tolist(), strict=True):
            if not text.isdigit() and not cells.is_number(text):
                if not cells.is_placeholder(text):  # among names, NA may be Namibia
                    return (held == 0).any(axis=1)
                words.append(code)
        return np.isin(held, words).sum(axis=1) > 0

    def skip_gaps(self, *columns: int) -> Self:
        """Without the rows that name no vertex, if they are few; `labels` refuses more."""
        gaps = self.gaps(*columns)
        if self.separator == "spaces":  # a gap moves a measurement into the vertex's place
            for column in columns if (short := self.widths < self.width).any() else ():
                gaps |= short & self.convert(column, cells.is_fraction, bool)
        return self.skip_if_few(gaps, "with no vertex")

    def skip_if_few(self, rows: Mask, why: str) -> Self:
        are_few = rows.sum() <= max(2, len(self) // 5) and 2 * rows.sum() < len(self)
        return self.skip(rows, why) if are_few else self

    def labels(self, *columns: int) -> tuple[list[Label], Ints]:
        """The labels in these columns, in order of appearance; and the index of each cell's."""
        for row in np.flatnonzero(self.gaps(*columns))[:1]:
            column = next((i for i in columns if self.select([row]).gaps(i)[0]), columns[0])
            text = self.texts[self.column(column)[row]]
            held = quoted(text) if text else "empty"
            raise self.error(row, f"{self.name(column)} is {held}; it should name a vertex")
        return self.labels_of(np.column_stack([self.column(i) for i in columns]))

    def labels_of(self, held: Ints) -> tuple[list[Label], Ints]:
        """`labels`, for any codes."""
        first = np.full(len(self.texts), held.size)
        np.minimum.at(first, held.ravel(), np.arange(held.size))
        codes = held.ravel()[np.sort(first[first < held.size])]
        found = cells.labels(self.texts[codes].tolist())
        known: dict[Label, int] = defaultdict(count().__next__)  # 1 and 1.0 are one label
        index = np.zeros(len(self.texts), np.int64)
        index[codes] = list(map(known.__getitem__, found))
        return list(known), index[held]

    @cached_property
    def decimal_comma(self) -> bool:
        return any(cells.shows_decimal_comma(text) for text in self.texts_with(","))

    def texts_with(self, marks: str) -> list[str]:
        """The distinct cells that hold one of these characters."""
        held = [mark for mark in marks if mark in self._all_text]  # mostly none, and quick to see
        return [text for mark in held for text in self.texts.tolist() if mark in text]

    @cached_property
    def _all_text(self) -> str:
        return "".join(self.texts.tolist())

    @cached_property
    def _distinct(self) -> dict[int, Ints]:
        return {}

    def _is_plain(self, column: int) -> bool:
        texts = self.texts[self.distinct(column)].tolist()
        return not self.decimal_comma and cells.are_plain_fractions(texts)

    def _at(self, row: Any) -> str:
        return f"{'line' if self.separator else 'record'} {self.lines[row]}"
