"""What a worker calls as it unpickles the caller's code and values. `deploy/pickling.py` sends."""

import builtins
import sys
from contextvars import ContextVar
from functools import cached_property
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakSet

from vicinal.nodes.state.fingerprints import fingerprint, kind_of
from vicinal.nodes.state.reach import read, write
from vicinal.typed.classes import current, serve_one_run
from vicinal.typed.heads import known_as

Assignment = tuple[Any, str, Any]  # a variable's owner and name, and its value

_assigned: set[tuple[int, str]] | None = None  # None in the caller's process
whole_classes: WeakSet[type] = WeakSet()  # of those that go by value


class Differs(Exception):
    """The numbers of the variables for which a worker needs the caller's values."""


def compare(variables: list[tuple[Any, str, bytes]]) -> None:
    """Each has the fingerprint of the caller's value."""
    imported = (fingerprint(read(owner, name)) for owner, name, _ in variables)
    if differing := [at for at, own in enumerate(imported) if own != variables[at][2]]:
        raise Differs(differing)


def become_worker() -> None:
    global _assigned
    _assigned = set()


def is_worker() -> bool:
    """Or a supervisor: any process but the caller's."""
    return _assigned is not None


def receive(
    _compared: None, value: Any, assignments: list[Assignment], modules: list[ModuleType], *_: Any
) -> Any:
    """Give imported modules the caller's values, and let `import` find those that were sent.

    What is sent later, such as a fault's function, must not undo what a vertex has done since.
    """
    if _assigned is not None:
        for owner, name, assigned in assignments:
            if (id(owner), name) not in _assigned:
                _assigned.add((id(owner), name))
                write(owner, name, assigned)
        for module in modules:
            if (0, module.__name__) not in _assigned:
                _assigned.add((0, module.__name__))
                sys.modules[module.__name__] = module
    return value


def keep(variables: list[tuple[Any, str]]) -> None:
    """These have the caller's values from the import, so what is sent later leaves them alone."""
    if _assigned is not None:
        _assigned.update((id(owner), name) for owner, name in variables)


def name_classes(modules: dict[str, str], ambiguous: set[bytes]) -> None:
    """A worker names classes in payloads as the caller does."""
    if _assigned is not None:
        known_as.update(modules)
        serve_one_run(ambiguous)


def with_classes(value: Any, kinds: list[type]) -> Any:
    current().add(kinds)
    return value


def assign(owner: Any, assignments: list[Assignment]) -> None:
    for target, name, value in assignments:
        write(owner if target is None else target, name, value)


def fill_class(kind: type, how: tuple[Any, Any, list[Assignment]]) -> None:
    """A class that is sent again, as with a fault's function, is the same one, and stays so."""
    if kind not in whole_classes:
        fill, state, of_members = how
        fill(kind, state)
        for member, name, value in of_members:
            vars(getattr(kind, member))[name] = value
        whole_classes.add(kind)


def new_module(names: dict[str, Any]) -> ModuleType:
    module = ModuleType(names["__name__"])
    vars(module).update(names, __builtins__=vars(builtins))
    return module


def new_function(code: CodeType, module: ModuleType, cells: tuple[CellType, ...]) -> FunctionType:
    return FunctionType(code, vars(module), closure=cells)


def new_cached_property(function: Any, name: str) -> Any:
    made = cached_property(function)
    made.__set_name__(object, name)
    return made


def new_cell() -> CellType:
    return CellType()


def new_context_variable(name: str, default: dict[str, Any]) -> ContextVar[Any]:
    return ContextVar(name, **default)


def as_imported(value: Any, kind: str, label: str) -> Any:
    """What cannot be sent is taken from the worker's own import, which must agree."""
    if kind_of(value) != kind:
        raise ValueError(f"{label} was set to a {kind} after the import, which cannot be sent")
    return value


def require_unedited(kind: type, names: list[str], members: list[Any]) -> None:
    """Assignments cannot take a method away. An enum's `members` have been looked up by value."""
    if any(isinstance(value, FunctionType) for n, value in vars(kind).items() if n not in names):
        raise ValueError(f"the class {kind.__name__} has been edited since its import")
