"""Finds a table's header: under a title, in a comment, or nowhere."""

import re
from collections import Counter

from vicinal.errors import InputError
from vicinal.topologies.tables import cells, columns
from vicinal.topologies.tables.delimited import SPACES, Row, split_words
from vicinal.wording import counted, quoted

MAX_TITLE_ROWS = 30

_ALSO_VERTICES = {"u", "v", "x", "y", "start", "end"}  # as in the edge list `u v / v w`


def split_off(
    rows: list[Row], commented: list[str], path: str
) -> tuple[list[str], list[Row], list[str]]:
    """The column names, if there are any; the rows of data; and notes on what was skipped."""
    known = _known_header(rows)
    if known is None and commented:
        return commented, rows, []
    start = _title_rows(rows) if known is None else known
    notes = []
    if start:
        title = quoted(" ".join(rows[0].cells).strip())
        notes.append(f"skipped {counted(start, 'title row')}, from {title}")
    if known is None and not _names_over_numbers(rows[start : start + 20]):
        return [], rows[start:], notes
    header, below = rows[start], rows[start + 1 :]
    names, body = _names(header), [row for row in below if row.cells != header.cells]
    place = f"{path}, line {header.line}"
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{place}: two columns are named {quoted(name)}")
    if any(_resembles_data(title, body) for title in rows[:start]):
        raise InputError(f"{place} looks like the header, but rows above it look like data")
    if repeats := len(below) - len(body):
        notes.append(f"skipped {counted(repeats, 'repeat')} of the header")
    return names, body, notes


def in_comments(comments: list[str], separator: str, rows: list[Row]) -> list[str]:
    """SNAP and numpy write the header as a comment."""
    width = usual_width(rows)
    for comment in reversed(comments[-2:]):
        text = comment.lstrip("#% \t")
        names = [name.strip().strip('"') for name in text.split(separator)]
        if separator != SPACES and len(names) >= width and columns.telling(names):
            return names
        if len(words := split_words(text)) == width and columns.telling(words):
            return words
    return []


def usual_width(rows: list[Row]) -> int:
    # Ties go to the later rows, which are not titles.
    return Counter(len(row.cells) for row in reversed(rows[:200])).most_common(1)[0][0]


def _known_header(rows: list[Row]) -> int | None:
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if len(row.cells) > 1 and all(map(cells.is_number, row.cells)):
            break
        names, below = _names(row), rows[index + 1 : index + 6]
        if not (pair := columns.telling(names)):
            continue
        misfit = len(row.cells) != usual_width(below or [row])
        if misfit and (_known_header(below) is not None or _is_sentence(names, below)):
            continue  # a title such as "Links from source to target"
        weak = pair in ((0, 1), (1, 0)) and {names[i].lower() for i in pair} <= _ALSO_VERTICES
        if weak and not any(cells.is_number(other.cells[0]) for other in below):
            continue
        return index
    return None


def _is_sentence(names: list[str], below: list[Row]) -> bool:
    """Whether it opens with no column's name, and its telling words have no cells below."""
    if len(names) <= 3 or columns.roles(names[:1]):
        return False
    return max(columns.telling(names) or ()) >= max(len(row.cells) for row in below)


def _title_rows(rows: list[Row]) -> int:
    """How many rows at the top are words that do not fit the table below."""
    width, last = usual_width(rows), rows[-1].cells
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        lone = len(row.cells) == 1 < width
        misfit = len(row.cells) != width and cells.is_number(last[0])
        if cells.is_number(row.cells[0]) or not (lone or misfit):
            return index
    return 0


def _names_over_numbers(rows: list[Row]) -> bool:
    """Whether the first row is words that stand over numbers and do not come up again."""
    names, below = _names(rows[0]), [row.cells for row in rows[1:]]
    if any(map(cells.is_number, names)) or _resembles_data(rows[0], rows[1:]):
        return False
    numeric = [
        all(map(cells.is_number, column)) and not cells.is_missing(name)
        for name, column in zip(names, zip(*below, strict=False), strict=False)
    ]
    # Numbers under just one of the first two may be vertices, as in `a b / 1 c`.
    return bool(numeric) and (all(numeric[:2]) or any(numeric[2:]))


def _resembles_data(title: Row, body: list[Row]) -> bool:
    if not body or len(title.cells) != usual_width(body):
        return False
    words = {cell for cell in title.cells[:2] if cell and not cells.is_number(cell)}
    return any(words.intersection(row.cells[:2]) for row in body)


def _names(row: Row) -> list[str]:
    """A header that was typed by hand may use another separator than the rows under it."""
    return re.split(r"[\s,;]+", row.cells[0]) if len(row.cells) == 1 else row.cells
