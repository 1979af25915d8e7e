"""Quadratic energies, as lines `i j bias`: dimod's COO files and qbsolv's .qubo files.

A line with i = j is the vertex attribute `linear`, any other the edge attribute `quadratic`.
Repeats add up, as they do in dimod. The graph attribute `vartype` is SPIN or BINARY.
"""

import re
from collections import defaultdict

from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.choices import Choice, refusal
from vicinal.topologies.formats import numbered
from vicinal.topologies.tables import cells
from vicinal.wording import counted, quoted

VARTYPE = r"#.*?vartype[:=][ \t]*(SPIN|BINARY)"
CHOICES = [
    Choice("format", "coo-spin", "dimod's COO, with variables that are -1 or +1"),
    Choice("format", "coo-binary", "dimod's COO, with variables that are 0 or 1"),
]

Terms = dict[tuple[int, int], float]


def read_coo(text: str, path: str, vartype: str | None = None) -> Builder:
    if stated := re.search(VARTYPE, text[:10_000], re.IGNORECASE):
        if vartype not in (None, stated[1].upper()):
            raise InputError(f"{path} says that its variables are {stated[1]}, not {vartype}")
        vartype = stated[1].upper()
    if not vartype:
        raise refusal(path, "it has no line '# vartype=SPIN' or '# vartype=BINARY'", CHOICES)
    terms: Terms = defaultdict(float)
    with numbered.lines_of_words(text, path, comment="#") as lines:
        for words in lines:
            _add(terms, words)
    return _built(terms, "dimod's COO", vartype)


def read_qubo(text: str, path: str) -> Builder:
    terms: Terms = defaultdict(float)
    with numbered.lines_of_words(text, path, comment=("c", "#")) as lines:
        first = [word.lower() for word in next(lines, [])]
        if first[:2] != ["p", "qubo"] or len(first) != 6:
            raise InputError("expected 'p qubo TOPOLOGY MAX_NODES NODES COUPLERS' first")
        promised = sum(map(numbered.natural, first[4:]))
        listed = 0
        for words in lines:
            _add(terms, words)
            listed += 1
        if listed != promised:
            raise InputError(f"the 'p' line says {promised:,} terms, but the file has {listed:,}")
    return _built(terms, "a QUBO", "BINARY")


def _add(terms: Terms, words: list[str]) -> None:
    if len(words) != 3:
        raise InputError(f"expected I J BIAS, got {quoted(' '.join(words))}")
    u, v = sorted(map(numbered.natural, words[:2]))
    terms[u, v] += cells.number(words[2], "the bias")


def _built(terms: Terms, name: str, vartype: str) -> Builder:
    linear = counted(sum(u == v for u, v in terms), "linear term")
    builder = Builder(f"read as {name} ({vartype} variables, {linear})")
    builder.graph_attrs["vartype"] = vartype
    for label in sorted({end for pair in terms for end in pair}):
        builder.vertex(label, {"linear": terms.get((label, label), 0.0)})
    for (u, v), bias in terms.items():
        if u != v:
            builder.edge(u, v, {"quadratic": bias})
    return builder
