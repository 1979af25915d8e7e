"""Times in a table: numbers, dates, times of day, or a date and a time in two columns."""

import re
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.topologies.tables import content
from vicinal.topologies.tables.table import Ints, Sheet
from vicinal.wording import quoted

_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?!\d)[T, ]*")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")
_CLOCK = re.compile(r"(\d\d?)(:\d\d[\d:.,]*) *([AP]M)? *(.*)", re.IGNORECASE)


def holds_times(table: Sheet, column: int) -> bool:
    """Whether it holds dates or times of day."""
    sample = table.sample(column)
    return bool(sample) and all(_DATE.match(text) or _CLOCK.match(text) for text in sample)


def seconds(table: Sheet, columns: list[int], series: Ints) -> NDArray[np.float64]:
    """Each row's time. `series` tells the rows of one vertex from those of the others.

    Whether days or months come first may be open only if the order is not.
    """
    is_compact = all(map(_COMPACT.fullmatch, table.sample(columns[0])))
    if len(columns) == 1 and content.holds_numbers(table, columns[0]) and not is_compact:
        return table.numbers(columns[0])
    readings, errors = [], []
    for day_first in (True, False):
        try:
            readings.append(np.sum([_column(table, i, day_first) for i in columns], axis=0))
        except InputError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    orders = [np.argsort(reading, kind="stable") for reading in readings]
    for at in np.flatnonzero(orders[0] != orders[-1])[:1]:
        row = orders[0][at]
        problem = f"{quoted(table.row(row)[columns[0]])} may start with the day or the month"
        raise table.error(row, f"{problem}; write dates as 2024-01-31")
    if not is_compact and not any(_DATE.match(text) for text in table.sample(columns[0])):
        _require_one_day(table, readings[0], series)
    return min(readings, key=np.ptp)


def _require_one_day(table: Sheet, moments: NDArray[np.float64], series: Ints) -> None:
    """A step of over half a day is shorter by way of midnight."""
    rows = np.argsort(series, kind="stable")
    jumps = (np.abs(np.diff(moments[rows])) > 12 * 3600) & (np.diff(series[rows]) == 0)
    for row in rows[1:][jumps][:1]:
        raise table.error(row, "the times of day may pass midnight here; write them with dates")


def _column(table: Sheet, column: int, day_first: bool) -> NDArray[np.float64]:
    def moment(text: str) -> float:
        try:
            found = datetime.fromisoformat(_iso(text, day_first))
        except ValueError:
            expected = "a number or a time such as 2024-01-31 12:00:00"
            raise InputError(
                f"{table.name(column)} must be {expected}, got {quoted(text)}"
            ) from None
        return found.replace(tzinfo=found.tzinfo or UTC).timestamp()

    return table.convert(column, moment, float)


def _iso(text: str, day_first: bool) -> str:
    if _COMPACT.fullmatch(text):
        return f"{text[:8]}T{text[8:] or '00'}"
    year, month, day = "1970", "1", "1"
    if date := _DATE.match(text):
        year, month, day = date.groups()
        if len(year) < 4:
            year, month, day = (day, month, year) if day_first else (day, year, month)
    clock = _CLOCK.fullmatch(text[date.end() :] or "0:00" if date else text)
    if not clock:
        raise ValueError
    hour, rest, half, zone = clock.groups()
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    year = year if len(year) > 2 else f"20{year:0>2}"
    return f"{year}-{month:0>2}-{day:0>2}T{hours:02}{rest}{zone.replace('UTC', 'Z')}"
