"""Formulas in DIMACS CNF, as models whose law is uniform on the solutions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.factor_graph import Given, assemble, even_weights
from vicinal.models.model import Model
from vicinal.models.tables import Clause, infeasible
from vicinal.topologies.text import read_text
from vicinal.wording import counted, quoted

_BYTES_PER_VARIABLE = 200
_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
# Model counters give these comments a meaning, so leaving them out changes the law.
_DIRECTIVE = re.compile(r"^\s*c\s+(ind|p\s+show|p\s+weight)\s+-?[0-9]", re.MULTILINE)


def read_cnf(path: str | os.PathLike[str]) -> Model:
    """The variables are 1..n, and the value 1 is true."""
    text = read_text(path)
    lines = _lines(text)
    number, line = next(lines, (1, ""))
    if not (header := _HEADER.fullmatch(line)) or not int(header[1]):
        raise InputError(
            f"{path}, line {number}: a formula starts with `p cnf VARIABLES CLAUSES`, with at "
            f"least one variable; got {quoted(line)}"
        )
    n, promised = map(int, header.groups())
    require_memory(f"{path}, with {n:,} variables,", _BYTES_PER_VARIABLE * n)
    clauses = list(_clauses(path, lines, n))
    if len(clauses) != promised:
        raise InputError(
            f"{path}, line {number}: the header promises {counted(promised, 'clause')}, but the "
            f"file has {len(clauses):,}; each must end with 0"
        )
    factors: list[Given] = [
        (tuple(abs(x) - 1 for x in clause), Clause(tuple(int(x < 0) for x in clause)))
        for clause in clauses
        if not any(-literal in clause for literal in clause)  # such a clause is always true
    ]
    model = assemble(range(1, n + 1), even_weights([2] * n), factors, "formula", Path(path).name)
    model.notes.append(f"uniform on the solutions of {counted(promised, 'clause')}")
    for directive in dict.fromkeys(_DIRECTIVE.findall(text)):
        model.notes.append(f"its `c {directive}` lines are read as comments")
    return model


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line == "%":  # SATLIB's files end so
            return
        if line and line[0] not in "cC#":
            yield number, line


def _clauses(path: object, lines: Iterator[tuple[int, str]], n: int) -> Iterator[set[int]]:
    clause: set[int] = set()
    for number, line in lines:
        for word in line.split():
            if not _LITERAL.fullmatch(word) or abs(literal := int(word)) > n:
                raise InputError(
                    f"{path}, line {number}: a literal is a whole number from -{n} to {n}, "
                    f"got {quoted(word)}"
                )
            if literal:
                clause.add(literal)
            elif clause:
                yield clause
                clause = set()
            else:
                raise infeasible(f"{path}, line {number}, has an empty clause")
    if clause:  # the last may lack its 0
        yield clause
