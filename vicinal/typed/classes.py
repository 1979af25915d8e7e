"""Which class a head stands for. Only loaded classes count: nothing is imported."""

import gc
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from vicinal.typed.forms import Fields, Form, form_of
from vicinal.typed.heads import FILE_MODULE_PREFIX, Head
from vicinal.typed.stand_in import StandIn

_last_used: WeakKeyDictionary[type, int] = WeakKeyDictionary()  # by a run
_uses = count(1)


class Ambiguous(Exception):
    """Two classes of one run have one head."""


class Classes:
    """Those of one run, or of one look at stored values.

    A definition that runs twice, as in a test or a notebook, makes two classes with one head.
    Each run has its own of them. A `strict` one refuses to send either if it has both.
    """

    def __init__(self, kinds: Iterable[type] = (), strict: bool = False) -> None:
        self.strict = strict
        self.ambiguous: set[bytes] = set()
        self.introduced: list[type] = []  # which the run first met in a value to send
        self.lacking: dict[bytes, Form] = {}
        self._found: dict[bytes, Form] = {}
        self._sent: dict[type, Form] = {}
        self._modules = 0  # how many there were when those were lacking
        self.add(kinds)
        self._given = {(form.head.origin, form.head.name) for form in self._found.values()}

    def add(self, kinds: Iterable[type]) -> None:
        """Classes that the run's code and values hold."""
        for form in filter(None, map(form_of, kinds)):
            _last_used[form.kind] = next(_uses)
            other = self._found.setdefault(form.packed, form).kind
            if other is form.kind or _replaces(form.kind, other):
                self._found[form.packed] = form
            elif not _replaces(other, form.kind):
                self.ambiguous.add(form.packed)
                self._sent.pop(other, None)
        if self.strict:
            look_again()

    def to_send(self, value: Any) -> Form | None:
        kind = type(value)
        if form := self._sent.get(kind):
            return form
        if kind is StandIn:
            return Form(value.__head__)
        if not (form := form_of(kind)):
            return None
        if self.strict:
            if form.packed not in self._found:
                self.introduced.append(kind)
            other = self._found.setdefault(form.packed, form).kind
            if other is not kind or form.packed in self.ambiguous:
                raise Ambiguous(
                    f"this run has two classes {kind.__module__}.{kind.__qualname__} with the "
                    "same fields, which a receiver could not tell apart; define the class once, "
                    "outside the program, or give each its own name"
                )
        self._sent[kind] = form
        return form

    def to_build(self, packed: bytes) -> Form:
        if form := self._found.get(packed):
            return form
        if self._modules != len(sys.modules):
            self._modules, self.lacking = len(sys.modules), {}
        if form := self.lacking.get(packed):
            return form
        head = Head.unpacked(packed)
        if len(forms := self._search(head)) > 1:
            del forms
            gc.collect()  # or the answer would depend on when it last ran
            forms = self._search(head)
        if len(forms) == 1:
            return self._found.setdefault(packed, forms[0])
        return self.lacking.setdefault(packed, Form(head))

    def _search(self, head: Head) -> list[Form]:
        """The likeliest of the loaded classes with this head."""
        if (head.origin, head.name) in self._given:  # with other fields, so any match is outdated
            return []
        named = (kind for kind in _all_classes() if kind.__name__ == head.name)
        forms = [form for form in map(form_of, named) if form and form.head == head]
        final = (f for f in forms if not any(_replaces(other.kind, f.kind) for other in forms))
        ranks = {form: self._rank(form.kind) for form in final}
        return [form for form, rank in ranks.items() if rank == max(ranks.values())]

    def _rank(self, kind: type) -> tuple[int, ...]:
        module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
        outer, *inner = kind.__qualname__.split(".")
        named = module.get(outer)
        for name in inner:
            named = getattr(named, "__dict__", {}).get(name)
        return (
            named is kind or any(value is kind for value in list(module.values())),
            0 if self.strict else _last_used.get(kind, 0),
            not kind.__module__.startswith(FILE_MODULE_PREFIX),
        )

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """This thread encodes and decodes with these classes."""
        before, _thread.classes = _thread.classes, self
        try:
            yield
        finally:
            _thread.classes = before


class _Thread(threading.local):
    classes: Classes | None = None


_thread = _Thread()
_process = Classes()
_shown = Classes()  # never strict, since showing a value cannot go wrong


def current() -> Classes:
    return _thread.classes or _process


def look_again() -> None:
    """Classes may have been defined since values were last decoded outside a run."""
    global _process, _shown
    _shown = Classes()
    if not _process.strict:
        _process = Classes()


def serve_one_run(ambiguous: set[bytes]) -> None:
    """For a worker, all of whose threads belong to its run."""
    _process.strict = True
    _process.ambiguous |= ambiguous


def taken_apart(value: Any) -> tuple[Head, Fields] | None:
    """Of a dataclass, a named tuple, an enum member or a stand-in."""
    form = _shown.to_send(value)
    return (form.head, form.fields(value)) if form else None


def _replaces(kind: type, other: type) -> bool:
    """Whether `other`, which has the same head, was only a step in the definition of `kind`."""
    if other in kind.__mro__[1:]:  # as in `class Point(namedtuple("Point", ...))`
        return True
    # `slots=True` makes a second class, and leaves the first.
    fields = vars(kind).get("__dataclass_fields__")
    shared = fields is not None and fields is vars(other).get("__dataclass_fields__")
    return shared and "__slots__" in vars(kind) and "__slots__" not in vars(other)


def _all_classes() -> Iterable[type]:
    found: list[type] = [object]
    seen = set()
    for kind in found:
        subclasses: list[type] = type.__subclasses__(kind)
        for subclass in subclasses:
            if id(subclass) not in seen:
                seen.add(id(subclass))
                found.append(subclass)
    return found
