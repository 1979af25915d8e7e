"""Which columns of a table hold the two ends of an edge, and which its delivery rate."""

from collections.abc import Iterator

import numpy as np

from vicinal.errors import InputError
from vicinal.topologies.choices import Choice, Doubt, refusal
from vicinal.topologies.formats import spaced_names
from vicinal.topologies.formats.edge_table import EdgeColumns
from vicinal.topologies.tables import cells, content, names, reporting
from vicinal.topologies.tables.table import Sheet
from vicinal.wording import quoted

Pair = tuple[int, int]

WIDEST_WITHOUT_HEADER = 4

_UNNAMED = {2: "weight", 3: "time"}  # KONECT's columns
_KONECT = (["sym"], ["asym"], ["bip"])
_MOST_CHOICES = 3


def find(table: Sheet, doubts: list[Doubt], is_stated: bool) -> EdgeColumns:
    """`doubts` are other readings of the whole table; `is_stated`, that the user said edges."""
    if table.width < 2:
        raise table.error(0, f"an edge needs two vertices, got {quoted(table.row(0)[0])}")
    if not table.header and not table.typed:
        return _by_position(table, doubts, is_stated)
    pairs, problem = _named_ends(table)
    if problem or doubts:
        choices = [choice for doubt in doubts for choice in doubt.choices]
        if problem or not table.typed:
            choices += [_choice(table, pair) for pair in pairs[: 2 * _MOST_CHOICES]]
        raise _refusal(table, doubts[0] if doubts else Doubt(problem, []), choices)
    [ends] = pairs
    if table.header_is_short and not table.typed and content.overlap(table, 0, 1):
        choices = [
            _choice(table, ends)._replace(value=",".join(["-", *table.header[1:]])),
            Choice("columns", "source,target,weight", "the header lacks its last name"),
        ]
        if not names.telling(table.header):
            choices[0] = _choice(table, ends)
        raise refusal(table.path, "its rows have one cell more than its header", choices)
    rate = _rate(table, ends)
    others = {i: name for i, name in enumerate(table.names) if name and i not in (*ends, rate)}
    for column in [i for i, name in others.items() if name.lower() == "weight"][:1]:
        others[column] = others[column] if "weight" in others.values() else "weight"
    if rate is None and not is_stated and not table.typed and len(others) == 1:
        _refuse_long_matrix(table, ends, *others)
    is_loss = rate is not None and names.role(table.names[rate]) == "loss"
    return EdgeColumns(*ends, others, rate, is_loss)


def _refuse_long_matrix(table: Sheet, ends: Pair, column: int) -> None:
    """Where every pair has a row, a 0 may say that there is no edge."""
    n = len(np.union1d(*map(table.distinct, ends)))
    is_full = len(table) >= n * (n - 1) // (2 if n > 3 else 1)
    if not is_full or names.role(table.names[column]) in ("time", "round"):
        return
    if table.names[column] == "key" or not content.holds_numbers(table, column):
        return
    is_zero = table.convert(column, lambda text: bool(text) and not text.strip("-0.,"), bool)
    if (is_zero & (table.column(ends[0]) != table.column(ends[1]))).any():
        choices = [Choice("format", "edges", "every row is an edge, also those with 0")]
        if len(table) >= n * (n - 1) and content.proportions(table, column) is not None:
            roles = {ends[0]: "source", ends[1]: "target", column: "delivery"}
            choices.insert(0, reporting.choice(table, roles, "measured links; 0 is no link"))
        reason = "it lists every pair, so a 0 may mean no edge; if so, delete those rows"
        raise refusal(table.path, reason, choices)


def _named_ends(table: Sheet) -> tuple[list[Pair], str]:
    """The pair that the names settle; or else the likeliest pairs, and why none is settled."""
    typed = [table.typed.get(i, "") for i in range(table.width)]
    sources, targets = (table.find(role) for role in ("source", "target"))
    if len(sources) == len(targets) == 1:
        return [(sources[0], targets[0])], ""
    if sources and targets:
        twice = reporting.listed(table, sorted(sources if len(sources) > 1 else targets))
        pairs = [(u, v) for u in sources for v in targets]
        pairs.sort(key=lambda pair: abs(sources.index(pair[0]) - targets.index(pair[1])))
        return pairs, f"more than one column is named for the same end: {twice}"
    named = [i for i, name in enumerate(table.names) if name]
    suggested = names.possible_ends(typed) or names.possible_ends(table.names)
    suggested = [p for p in suggested if all(content.may_hold_labels(table, i) for i in p)]
    unexplained = [i for i in named if not _is_measurement(table, i, suggested)]
    overlaps = content.label_pairs(table, unexplained)
    if len(named) == len(unexplained) == 2 and table.header and not _lists_vertices(table, named):
        return suggested[:1] or [(named[0], named[1])], ""
    suggested.sort(key=lambda pair: -content.overlap(table, *pair))
    if suggested and _is_borne_out(table, suggested[0], overlaps):
        return suggested[:1], ""
    unnamed = [pair for pair in overlaps if pair not in suggested and pair[::-1] not in suggested]
    unnamed.sort(key=lambda pair: _oddities(table, pair, suggested))
    pairs = suggested[:_MOST_CHOICES] + unnamed[:_MOST_CHOICES]
    has = quoted([table.names[i] for i in named]) if table.typed else reporting.listed(table, named)
    problem = f"no edge in the columns {has}: their names do not settle a source and a target"
    return pairs or [*content.label_pairs(table, range(table.width))][:_MOST_CHOICES], problem


def _oddities(table: Sheet, pair: Pair, suggested: list[Pair]) -> int:
    """What speaks against a pair: numbers beside words, a row counter, half of another pair."""
    is_mixed = len({content.holds_numbers(table, i) for i in pair}) > 1
    is_taken = [any(i in other for other in suggested) for i in pair]
    are_ids = [table.names[i].lower() == "id" and content.counts_rows(table, i) for i in pair]
    return is_mixed + sum(is_taken) + sum(are_ids)


def _is_measurement(table: Sheet, column: int, suggested: list[Pair]) -> bool:
    """Whether its name says that it is no end."""
    name = table.names[column]
    if any(column in pair for pair in suggested):
        return False
    return names.role(name) in ("weight", "delivery", "loss", "time", "round") or name == "key"


def _lists_vertices(table: Sheet, named: list[int]) -> bool:
    """As `id,name` and `node,degree` do."""
    ids = [i for i in named if names.role(table.names[i]) == "vertex"]
    if len(ids) == 1:
        return content.is_distinct(table, ids[0]) and not names.possible_ends(table.names)
    return bool(ids) and not content.overlap(table, *named)


def _is_borne_out(table: Sheet, pair: Pair, overlaps: dict[Pair, float]) -> bool:
    """Whether the content agrees with loose names: no other columns could as well be the ends."""
    own = content.overlap(table, *pair)
    for other, share in overlaps.items():
        if set(other) == set(pair):
            continue
        if set(other) & set(pair):
            is_rival = not own or share > own / 2
        elif {names.key(table.names[i]) for i in other} == {"start", "end"}:
            is_rival = share > 0 or {names.key(table.names[i]) for i in pair} == {"tx", "rx"}
        else:
            is_rival = len({content.holds_numbers(table, i) for i in other}) == 1
        if is_rival:
            return False
    return True


def _rate(table: Sheet, ends: Pair) -> int | None:
    losses = [i for i in table.find("loss") if table.unit(i) not in ("db", "dbm")]
    typed = [i for i in losses if i in table.typed]
    sure = typed or table.find("delivery") or losses
    if len(sure) > 1:
        problem = f"more than one column is named for the rate: {reporting.listed(table, sure)}"
        raise refusal(table.path, problem, [_rate_choice(table, ends, i) for i in sure])
    if sure or table.typed:
        return next(iter(sure), None)
    for column in table.find("delivery", loose=True):
        if (values := content.proportions(table, column)) is None:
            continue
        rows, reverse = content.reverse_rows(table, *ends)
        if (values[rows] != values[reverse]).any():
            return column
        if len(rows) or not table.find("weight"):
            choices = [_rate_choice(table, ends, column), _choice(table, ends)]
            raise refusal(table.path, f"{table.name(column)} may be a delivery rate", choices)
    return None


def _by_position(table: Sheet, doubts: list[Doubt], is_stated: bool) -> EdgeColumns:
    """The documented reading of a table with no header, unless the content speaks against it."""
    is_declared = any(line.split()[1:2] in _KONECT for line in table.opening[:1])
    others = {i: name for i, name in _UNNAMED.items() if i < table.width}
    if table.width > WIDEST_WITHOUT_HEADER:
        pairs = list(content.label_pairs(table, range(table.width)))
        choices = _likely_ends(table, pairs) + _spaced_names(table)
        reason = f"it has {table.width:,} columns and no header{reporting.if_transposed(table)}"
        is_array = table.width > 8 and reporting.if_transposed(table)
        doubts = [*doubts, Doubt(reason, [] if is_array else choices)]
    elif not is_stated and not is_declared:
        doubts = [*doubts, *_doubts(table)]
    if not doubts:
        return EdgeColumns(0, 1, others)
    choices = [choice for doubt in doubts for choice in doubt.choices]
    if table.width <= WIDEST_WITHOUT_HEADER and table.widths.min() > 1:
        meaning = ", ".join(["source", "target", *others.values()])
        choices.append(Choice("format", "edges", f"every row is an edge: {meaning}"))
    raise _refusal(table, doubts[0], choices)


def _doubts(table: Sheet) -> Iterator[Doubt]:
    for column in (0, 1):
        if content.holds_fractions(table, column) and content.holds_numbers(table, 1 - column):
            found = next(filter(cells.is_fraction, table.sample(column)))
            reason = f"{found} looks like a coordinate, not a vertex; for positions give --radius"
            sharing = [p for p, share in content.label_pairs(table, range(4)).items() if share]
            row = np.argmax(table.texts[table.column(column)] == found)
            yield Doubt(reason, _likely_ends(table, sharing), row)
    if table.width == 2 or content.holds_dicts(table, 2):
        return
    overlaps = content.label_pairs(table, range(table.width))
    own = overlaps.pop((0, 1), 0.0)
    varied = [p for p in overlaps if len(table.distinct(p[1])) > 1 and overlaps[p] >= 0.1]
    if better := [pair for pair in varied if overlaps[pair] > 4 * own]:
        u, v = (column + 1 for column in better[0])
        reason = f"columns 1 and 2 share {'few' if own else 'no'} labels, while {u} and {v} do"
        yield Doubt(reason, _likely_ends(table, better))
    if table.sample(2) and not any(map(cells.is_number, table.sample(2))):
        reason = f"its third column holds text such as {quoted(table.sample(2)[0])}, not weights"
        choices = _likely_ends(table, [*overlaps][:2])
        if table.widths.min() > 1:
            choices.insert(0 if own else 2, Choice("columns", "source,target,kind", "it is a kind"))
        yield Doubt(reason, choices + _spaced_names(table))
    for column, pair in (0, (1, 2)), (1, (0, 2)):
        if _holds_keyword(table, column) and all(map(_holds_whole_numbers, [table] * 2, pair)):
            reason = f"{quoted(table.sample(column)[0])} looks like a keyword, not a vertex"
            yield Doubt(reason, _likely_ends(table, [pair]))
    if (1, 2) in varied and _first_column_is_no_end(table, own, overlaps[1, 2]):
        yield Doubt("its first column may count rows or time", _likely_ends(table, [(1, 2)]))
    if _may_be_rates(table):
        choice = Choice("columns", "source,target,delivery", "measured links; 0 is no link")
        yield Doubt("its third column may hold delivery rates or weights", [choice])


def _spaced_names(table: Sheet) -> list[Choice]:
    has_words = not all(content.holds_numbers(table, i) for i in range(3))
    return [spaced_names.CHOICE] if has_words and table.separator == "spaces" else []


def _holds_keyword(table: Sheet, column: int) -> bool:
    words = table.sample(column)
    return 0 < len(words) <= min(3, len(table) / 2) and not any(map(cells.is_number, words))


def _holds_whole_numbers(table: Sheet, column: int) -> bool:
    return content.holds_numbers(table, column) and content.may_hold_labels(table, column)


def _first_column_is_no_end(table: Sheet, own: float, other: float) -> bool:
    if content.loops(table, 0, 1) > content.loops(table, 1, 2) and other >= own:
        return True
    is_path = (table.column(0)[1:] == table.column(1)[:-1]).all()
    is_index = content.is_distinct(table, 0) and len(table) > 9 and other > own / 2  # of a sample
    return (is_index or content.counts_rows(table, 0)) and not is_path


def _may_be_rates(table: Sheet) -> bool:
    """Whether the numbers from 0 to 1 include a 0, or differ between a link's two directions."""
    if (values := content.proportions(table, 2)) is None:
        return False
    rows, reverse = content.reverse_rows(table, 0, 1)
    return bool((values == 0).any() or (np.abs(values[rows] - values[reverse]) > 0).any())


def _refusal(table: Sheet, doubt: Doubt, choices: list[Choice]) -> InputError:
    place = table.path if doubt.row is None else table.place(doubt.row)
    return refusal(place, doubt.reason, choices)


def _likely_ends(table: Sheet, pairs: list[Pair]) -> list[Choice]:
    whole = [pair for pair in pairs if max(pair) < table.widths.min()]
    return [_choice(table, pair) for pair in whole[:_MOST_CHOICES]]


def _choice(table: Sheet, pair: Pair) -> Choice:
    roles = {pair[0]: "source", pair[1]: "target"}
    after = max(pair) + 1
    if not table.header and after == table.width - 1 and content.holds_numbers(table, after):
        roles[after] = "weight"
    if not table.header and pair[0] == 1 and _may_be_time(table, 0):
        roles[0] = "time"
    meaning = f"edges from {table.name(pair[0])} to {table.name(pair[1])}"
    return reporting.choice(table, roles, meaning)


def _may_be_time(table: Sheet, column: int) -> bool:
    if content.counts_rows(table, column) or table.gaps(column).any():
        return False
    texts = table.texts[table.column(column)[:1000]]
    return all(map(str.isdecimal, texts)) and list(texts) == sorted(texts, key=float)


def _rate_choice(table: Sheet, ends: Pair, column: int) -> Choice:
    role = names.role(table.names[column]) or "delivery"
    roles = {ends[0]: "source", ends[1]: "target", column: role}
    return reporting.choice(table, roles, f"links with the {role} rates in {table.name(column)}")
