"""Splits delimited text into rows of cells, whichever separator it uses."""

import csv
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from vicinal.errors import InputError
from vicinal.topologies.tables import columns

SPACES = " "  # as a separator: any run of white space
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", SPACES: "spaces"}

_MARKS = "\t;|,"  # commas last, since decimal commas come with the others
_COMMENT = re.compile(r"\s*(%|#(?!N/A|NAME\?|[A-Z/0]+!))")  # but not a spreadsheet's #REF!
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\{.*\})\s*$|([#%].*)|(\S+)')
_NOT_PLAIN = re.compile(r'["{#%]')
# Separators do not count in a comment, a quoted cell or networkx's {...}.
_OPAQUE = re.compile(r'^ *[#%].*| # .*|(?<![^\s,;|])("(?:[^"]|"")*")| \{.*\} *$', re.MULTILINE)
_NUMBERS_APART = re.compile(r"\s*[-+]?\d[\d.]* +[-+]?\d[\d.,]*(\s|$)")
_LATE_DECIMAL_COMMAS = re.compile(r"[^\s,]+\s+[^\s,]+(\s+[-+]?\d+(,\d+)?)+\s*")


class Row(NamedTuple):
    line: int
    cells: list[str]


def find_separator(lines: list[str]) -> str:
    """The separator of a known header, or else the first one that most lines have."""
    start = _OPAQUE.sub(lambda match: "_" if match[1] else "", "\n".join(lines[:5000]))
    sample = [line.strip(" ").rstrip("\t") for line in start.split("\n") if line.strip()][:200]
    for line, following in pairwise(sample[:30]):
        for separator in _MARKS:
            if separator in following and columns.telling(line.split(separator)):
                return separator
    for separator in _MARKS:
        having = [line for line in sample if separator in line.strip()]
        # Titles can outnumber the rows of a short table, but they do not end it.
        if not having or (2 * len(having) <= len(sample) and having[-2:] != sample[-2:]):
            continue
        if sum(_is_spaced(line, separator) for line in having) * 2 <= len(having):
            return separator
    return SPACES


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def split_rows(lines: list[str], separator: str, path: str) -> list[Row]:
    """The rows that hold something, with trimmed cells and no empty ones at the end."""
    rows = []
    numbered = enumerate(lines, start=1)
    for number, line in numbered:
        if is_comment(line):
            continue
        if separator == SPACES:
            cells = split_words(line)
        elif '"' in line:
            cells = _quoted_cells(line, numbered, separator, f"{path}, line {number}")
        else:
            cells = [cell.strip() for cell in line.split(separator)]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    return rows


def split_words(line: str) -> list[str]:
    """A quoted name and networkx's `{...}` are one word each; a word may start a comment."""
    if not _NOT_PLAIN.search(line):
        return line.split()
    words = _WORD.findall(line)
    return [q.replace('""', '"') or dict_ or word for q, dict_, note, word in words if not note]


def _is_spaced(line: str, separator: str) -> bool:
    """Whether spaces split this line after all, as in `1 2<tab>3` or `a b 0,5`."""
    if any(_NUMBERS_APART.match(cell) for cell in line.split(separator)[:2]):
        return True
    return separator == "," and bool(_LATE_DECIMAL_COMMAS.fullmatch(line))


def _quoted_cells(
    line: str, rest: Iterator[tuple[int, str]], separator: str, place: str
) -> list[str]:
    def lines() -> Iterator[str]:  # a quoted cell may go on over the following lines
        yield (line if line.count('"') % 2 else line.rstrip(" ")) + "\n"
        yield from (more + "\n" for _, more in rest)

    try:
        cells = next(csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(f"{place}: a quoted cell does not end properly ({error})") from None
    return [cell.strip() for cell in cells]
