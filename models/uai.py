"""The files of the UAI inference competitions: models, evidence and marginals."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.model import Model, infeasible
from vicinal.models.tables import MAX_VALUES, Floats, Pool, checked_logs
from vicinal.topologies.graph import Topology
from vicinal.topologies.text import extension, read_text
from vicinal.wording import quoted

File = str | os.PathLike[str]


def read_uai(path: File, evidence: File | Mapping[int, int] | None = None) -> Model:
    """A model whose factors have at most two variables. Its vertices are 0..n-1.

    `evidence` is a mapping or an evidence file; by default `PATH.evid`, if that exists.
    """
    if extension(path) == ".lg":
        raise InputError(f"{path} holds logarithms, as toulbar2's .LG files do; save it as .uai")
    words = _Words(path)
    if words.take(1, "its type")[0].upper() not in ("MARKOV", "BAYES"):
        raise words.error(f"a UAI model starts with MARKOV or BAYES, got {quoted(words.last)}")
    n = words.integer("the number of variables", 1)
    sizes = [words.integer(f"the size of variable {v}", 1, MAX_VALUES) for v in range(n)]
    require_memory(str(path), 32 * sum(sizes))
    scopes = [_scope(words, factor, n) for factor in range(words.integer("the number of factors"))]
    factors: dict[tuple[int, ...], Floats] = {(v,): np.zeros(q) for v, q in enumerate(sizes)}
    for factor, scope in enumerate(scopes):
        logs = _entries(words, factor, [sizes[v] for v in scope])
        key = tuple(sorted(scope)) or (0,)  # a constant factor may join any variable
        factors[key] = factors.get(key, 0.0) + (logs if key == scope else logs.T)
        if factors[key].max() == -np.inf:
            raise infeasible(f"in {path}, the factors on {key} multiply to zero")
    words.require_end("the last table")

    pool = Pool()
    edges = sorted(key for key in factors if len(key) == 2)
    model = Model(
        Topology.from_edges(range(n), edges, name=Path(path).name),
        [pool.weights(factors[v,]) for v in range(n)],
        [pool.table(factors[edge]) for edge in edges],
        name="UAI model",
    )
    return _with_evidence(model, path, evidence)


def _scope(words: "_Words", factor: int, n: int) -> tuple[int, ...]:
    size = words.integer(f"the size of factor {factor}")
    scope = tuple(words.integer(f"a variable of factor {factor}", 0, n - 1) for _ in range(size))
    if size > 2:
        raise words.error(
            f"factor {factor} is on {size} variables {scope}; only pairwise models can be sampled"
        )
    if len(set(scope)) < size:
        raise words.error(f"factor {factor} names variable {scope[0]} twice")
    return scope


def _entries(words: "_Words", factor: int, shape: list[int]) -> Floats:
    count = words.integer(f"the length of factor {factor}'s table")
    if count != math.prod(shape):
        raise words.error(f"factor {factor} needs {math.prod(shape)} entries, but lists {count}")
    entries = words.numbers(count, f"the table of factor {factor}").reshape(shape or 1)
    return checked_logs(entries, entries.ndim, f"{words.path}, factor {factor}")


def _with_evidence(model: Model, path: File, evidence: File | Mapping[int, int] | None) -> Model:
    if evidence is None:
        evidence = os.path.expanduser(f"{os.fspath(path).removesuffix('.gz')}.evid")
        if not os.path.exists(evidence):
            return model
    origin = ""
    if isinstance(evidence, str | os.PathLike):
        origin, evidence = f" from {evidence}", read_evidence(evidence)
    model = model.given(evidence)
    model.notes.append(f"evidence{origin} on {len(evidence):,} of the variables")
    return model


def read_evidence(path: File) -> dict[int, int]:
    """A count and that many pairs of variable and value, perhaps after a sample count of 1."""
    words = _Words(path)
    if not words.left:
        raise InputError(f"{path} is empty; an evidence file that observes nothing holds a 0")
    # A count and its pairs make an odd number of words, so an even number shows a sample count.
    if words.left % 2 == 0 and words.integer("the number of samples") != 1:
        raise words.error("expected a count and that many pairs of variable and value, once")
    evidence: dict[int, int] = {}
    for _ in range(words.integer("the number of observed variables")):
        variable, value = words.integer("an observed variable"), words.integer("its value")
        if evidence.setdefault(variable, value) != value:
            raise words.error(f"variable {variable} is given two values")
    words.require_end("the last observation")
    return evidence


def read_mar(path: File) -> list[Floats]:
    """The marginals in a .MAR file, by variable."""
    if extension(path) == ".lg":
        raise InputError(f"{path} holds logarithms, as toulbar2's .LG files do; save it as .uai")
    words = _Words(path)
    if words.take(1, "its type") != ["MAR"]:
        raise words.error(f"a file of marginals starts with MAR, got {quoted(words.last)}")
    n = words.integer("the number of variables")
    return [words.numbers(words.integer(f"the size of {v}"), f"marginal {v}") for v in range(n)]


def write_mar(path: File, n: int, marginals: Iterable[Floats]) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(f"MAR\n{n}")
        for marginal in marginals:
            file.write(f" {len(marginal)} " + " ".join(f"{p:.9g}" for p in marginal.tolist()))
        file.write("\n")


class _Words:
    """The words of a file in turn, without `#` comments. Errors name the line of the last one."""

    def __init__(self, path: File) -> None:
        self.path = path
        self._text = re.sub(r"#.*", "", read_text(path))
        self._words = self._text.split()
        self._taken = 0

    @property
    def left(self) -> int:
        return len(self._words) - self._taken

    @property
    def last(self) -> str:
        return self._words[self._taken - 1]

    def take(self, count: int, what: str) -> list[str]:
        if count > self.left:
            raise InputError(f"{self.path} ends too early: it lacks {what}")
        self._taken += count
        return self._words[self._taken - count : self._taken]

    def integer(self, what: str, low: int = 0, high: int = 2**40) -> int:
        [word] = self.take(1, what)
        if not re.fullmatch(r"[0-9]{1,18}", word) or not low <= int(word) <= high:
            limits = f"from {low} to {high}" if high < 2**40 else f"of at least {low}"
            raise self.error(f"{what} must be a whole number {limits}, got {quoted(word)}")
        return int(word)

    def numbers(self, count: int, what: str) -> Floats:
        numbers = np.empty(min(count, self.left))
        for index, word in enumerate(self.take(count, what)):
            try:
                numbers[index] = float(word)
            except ValueError:
                self._taken -= count - index - 1
                raise self.error(f"{what} holds {quoted(word)}, which is not a number") from None
        return numbers

    def require_end(self, after: str) -> None:
        if self.left:
            raise self.error(f"unexpected {quoted(self.take(1, '')[0])} after {after}")

    def error(self, problem: str) -> InputError:
        [word] = itertools.islice(re.finditer(r"\S+", self._text), self._taken - 1, self._taken)
        line = self._text.count("\n", 0, word.start()) + 1
        return InputError(f"{self.path}, line {line}: {problem}")
