"""The files of the UAI inference competitions: models, evidence and marginals."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.models.enumeration import count_states
from vicinal.models.factor_graph import assemble, even_weights
from vicinal.models.model import Model
from vicinal.models.tables import MAX_VALUES, Floats, checked_logs
from vicinal.topologies.text import extension, read_text
from vicinal.wording import quoted

File = str | os.PathLike[str]


def read_uai(path: File, evidence: File | Mapping[int, int] | None = None) -> Model:
    """A MARKOV or BAYES model. Its vertices are 0..n-1.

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
    tables = [_entries(words, i, [sizes[v] for v in scope]) for i, scope in enumerate(scopes)]
    words.require_end("the last table")
    factors = [
        (tuple(v for v in scope if sizes[v] > 1), logs)
        for scope, logs in zip(scopes, tables, strict=True)
    ]
    model = assemble(range(n), even_weights(sizes), factors, "UAI model", Path(path).name)
    return _with_evidence(model, path, evidence)


def _scope(words: "_Words", factor: int, n: int) -> tuple[int, ...]:
    size = words.integer(f"the size of factor {factor}")
    scope = tuple(words.integer(f"a variable of factor {factor}", 0, n - 1) for _ in range(size))
    if len(set(scope)) < size:
        [(variable, _)] = Counter(scope).most_common(1)
        raise words.error(f"factor {factor} names variable {variable} twice")
    return scope


def _entries(words: "_Words", factor: int, shape: list[int]) -> Floats:
    """Without the axes of variables that have one value, since numpy allows only 64."""
    count = words.integer(f"the length of factor {factor}'s table")
    if count != (needed := count_states(shape)):
        raise words.error(f"factor {factor} needs {needed:.15g} entries, but lists {count}")
    entries = words.numbers(count, f"the table of factor {factor}")
    entries = entries.reshape([size for size in shape if size > 1])
    try:
        return checked_logs(entries, entries.ndim, f"factor {factor}")
    except InputError as error:
        raise words.error(str(error)) from None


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
    """The marginals in a .MAR file, by variable. Of a solver's several solutions, the last."""
    if extension(path) == ".lg":
        raise InputError(f"{path} holds logarithms, as toulbar2's .LG files do; save it as .uai")
    words = _Words(path)
    if words.take(1, "its type")[0].upper() != "MAR":
        raise words.error(f"a file of marginals starts with MAR, got {quoted(words.last)}")
    words.skip_past_last("-BEGIN-")
    if words.peek(1) == ["MAR"]:
        words.take(1, "")
    # The older form starts with a count of samples, 1. A model of one variable starts so too, but
    # then the second word counts all that follow.
    if words.peek(1) == ["1"] and words.peek(2)[1:] != [str(words.left - 2)]:
        words.take(1, "")
    marginals = [_marginal(words, v) for v in range(words.integer("the number of variables"))]
    words.require_end("the last marginal")
    return marginals


def _marginal(words: "_Words", variable: int) -> Floats:
    size = words.integer(f"the size of variable {variable}", 1)
    chances = words.numbers(size, f"the marginal of variable {variable}")
    if not (np.isfinite(chances) & (chances >= 0)).all():
        raise words.error(f"the marginal of variable {variable} holds what is not a probability")
    return chances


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

    def peek(self, count: int) -> list[str]:
        return self._words[self._taken : self._taken + count]

    def skip_past_last(self, marker: str) -> None:
        if marker in self._words:
            self._taken = len(self._words) - self._words[::-1].index(marker)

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
