"""Edge lists whose names hold spaces, as `networkx.write_edgelist` writes them without quotes."""

from collections import defaultdict

import numpy as np

from vicinal.topologies.choices import Choice
from vicinal.topologies.tables import cells
from vicinal.topologies.tables.table import Sheet
from vicinal.wording import counted, quoted

CHOICE = Choice("format", "spaced-names", "each row is an edge, and names hold spaces")
MAX_WORDS = 40  # in a row

Split = tuple[str, str]


def are_certain(table: Sheet) -> bool:
    """networkx's `{...}` shows that all the words before it are two names."""
    if table.separator != "spaces" or table.width <= 3:
        return False
    last = table.codes[table.starts + table.widths - 1]
    return all(text.startswith("{") for text in table.texts[np.unique(last)])


def join(table: Sheet) -> Sheet:
    """The table with two names a row. A row is split where the other rows show a whole name."""
    rows = table.top(len(table))
    last = [row[-1] for row in rows]
    has_data = all(text.startswith("{") for text in last)
    if all(map(cells.is_number, last)) and min(map(len, rows)) > 2:  # but `room 1 room 2` has none
        in_names = any(cells.is_number(word) for row in rows for word in row[:-1])
        has_data = not in_names or any("." in text for text in last)
    data = [[row.pop()] if has_data else [] for row in rows]
    splits = [_splits(row) if len(row) <= MAX_WORDS else [] for row in rows]
    whole = _whole_names(splits)
    joined = []
    for row, options in enumerate(splits):
        known = [sum(name in whole for name in split) for split in options]
        if known.count(2) != 1:
            raise table.error(
                row,
                f"cannot tell where the first name ends in {quoted(' '.join(rows[row]))}; save the "
                'file with tabs or commas, as in networkx.write_edgelist(..., delimiter="\\t")',
            )
        joined.append((table.lines[row], [*options[known.index(2)], *data[row]]))
    note = f"joined the words of names in {counted(sum(len(row) > 2 for row in rows), 'row')}"
    return Sheet.of(table.path, joined, separator=table.separator, notes=[*table.notes, note])


def _splits(words: list[str]) -> list[Split]:
    return [(" ".join(words[:i]), " ".join(words[i:])) for i in range(1, len(words))]


def _whole_names(splits: list[list[Split]]) -> set[str]:
    """Those of rows with two words, those that open one row and end another, and their partners."""
    rows_with = defaultdict(list)
    for options in splits:
        for split in options:
            for name in split:
                rows_with[name].append(options)
    opening, ending = ({split[i] for options in splits for split in options} for i in (0, 1))
    whole = {name for options in splits if len(options) == 1 for name in options[0]}
    whole |= opening & ending
    pending = sorted(whole)
    for name in pending:
        for options in rows_with[name]:
            fitting = [split for split in options if not whole.isdisjoint(split)]
            if len(fitting) == 1:
                pending += [other for other in fitting[0] if other not in whole]
                whole.update(fitting[0])
    return whole
