"""Finds the variables that a user's code can reach: globals, closures, defaults and attributes."""

import dis
import functools
import importlib.util
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from enum import Enum
from itertools import accumulate, chain
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from vicinal.nodes.state.copies import CACHED, DESCRIPTORS, Template, from_library, is_library

ABSENT: Any = object()

_METHODS = (FunctionType, CACHED, functools.partialmethod, *DESCRIPTORS)


def read(owner: Any, name: str) -> Any:
    """A variable's value. Its owner is a namespace, a closure's cell, a class or a function."""
    if type(owner) is dict:
        return owner.get(name, ABSENT)
    if isinstance(owner, type):
        return vars(owner).get(name, ABSENT)
    try:
        return getattr(owner, name)
    except (ValueError, AttributeError):  # ValueError is an empty cell's
        return ABSENT


def write(owner: Any, name: str, value: Any) -> None:
    if value is not ABSENT and type(owner) is dict:
        owner[name] = value
    elif value is not ABSENT:
        (type.__setattr__ if isinstance(owner, type) else setattr)(owner, name, value)
    elif read(owner, name) is not ABSENT:
        (dict.__delitem__ if type(owner) is dict else delattr)(owner, name)


class Variable(NamedTuple):
    owner: Any
    name: str
    label: str  # as the user knows it
    value: Any
    template: Template


class _Uses(NamedTuple):
    """What a function's code does, and that of the functions inside it."""

    globals: set[str]
    words: set[str]  # names of attributes and globals
    texts: set[str]  # constants, which may name an attribute or a module
    rebound: set[str]  # globals and variables of its closure
    stored: set[str]  # attributes of something other than `self`
    imports: set[tuple[str, int]]  # with the level of a relative import


class Reach:
    """All of the user's own code that these roots lead to, and the variables that it names."""

    def __init__(self, roots: Any, packages: Collection[str] = (), importing: bool = False) -> None:
        """`packages` are the user's though installed. `importing` loads what functions import."""
        self.variables: dict[tuple[int, str], Variable] = {}
        self.functions: dict[int, FunctionType] = {}
        self.classes: dict[int, type] = {}
        self.modules: dict[int, ModuleType] = {}
        self.sources: set[str] = set()  # the modules that any of it comes from
        self.libraries: dict[int, ModuleType] = {}
        self.words: set[str] = set()
        self._rebound: set[tuple[int, str]] = set()
        self._texts: set[str] = set()
        self._stored: set[str] = set()
        self._packages, self._importing = packages, importing
        self._seen: dict[int, Any] = {}
        self._pending = list(Template(roots).code.values())
        while self._pending:
            while self._pending:
                self._visit(self._pending.pop())
            if "__subclasses__" in self.words:
                found: Any = chain.from_iterable(map(type.__subclasses__, self.classes.values()))
                self._pending += [kind for kind in found if id(kind) not in self._seen]
            # Which of a module's names count is known only from all the code seen so far.
            for module in list(self.modules.values()):
                dynamic = not self.words.isdisjoint(["getattr", "vars", "__dict__"])
                self._add_globals(
                    vars(module), vars(module) if dynamic else self.words | self._texts
                )

    def may_be_rebound(self, variable: Variable) -> bool:
        key = id(variable.owner), variable.name
        return key in self._rebound or variable.name in self._stored

    def mutable(self) -> Iterator[Any]:
        objects = {k: x for v in self.variables.values() for k, x in v.template.mutable.items()}
        return iter(objects.values())

    def globals_of(self, function: FunctionType) -> list[Variable]:
        namespace = id(function.__globals__)
        keys = ((namespace, name) for name in sorted(_uses(function.__code__).globals))
        return [self.variables[key] for key in keys if key in self.variables]

    def _is_own(self, namespace: dict[str, Any]) -> bool:
        name, file = str(namespace.get("__name__")), namespace.get("__file__")
        return name.partition(".")[0] in self._packages or not is_library(name, file)

    def _visit(self, code: Any) -> None:
        if id(code) in self._seen:
            return
        self._seen[id(code)] = code
        self.sources.add(str(getattr(code, "__module__", None) or code.__name__))
        if isinstance(code, ModuleType):
            is_python = hasattr(code, "__path__") or hasattr(code, "__file__")
            own = self._is_own(vars(code)) and (is_python or code.__spec__ is None)
            (self.modules if own else self.libraries)[id(code)] = code
        elif isinstance(code, type):
            if not from_library(code) or str(code.__module__).partition(".")[0] in self._packages:
                self._visit_class(code)
        elif self._is_own(code.__globals__):
            self._visit_function(code)
        else:  # a library's decorator, which may hold the user's functions
            held = [read(cell, "cell_contents") for cell in code.__closure__ or ()]
            if hasattr(code, "dispatch"):  # `functools.singledispatch`
                held += getattr(code, "registry", {}).values()
            self._pending += [item for item in held if type(item) is FunctionType]

    def _visit_class(self, kind: type) -> None:
        self.classes[id(kind)] = kind
        self._pending += [*kind.__bases__, type(kind)]
        for name, value in list(vars(kind).items()):
            if issubclass(type(value), _METHODS):
                wanted = not name.startswith("__annotat")
            elif type(value) is kind and issubclass(kind, Enum):
                wanted = False
                for attribute in filter(lambda key: key[0] != "_", list(vars(value))):
                    self._add(value, attribute, f"{kind.__name__}.{name}.{attribute}")
            else:  # what Python and libraries keep on a class is not the program's
                special = name[0] == name[-1] == "_" or name == "_abc_impl"
                wanted = not (
                    special or (hasattr(type(value), "__get__") and from_library(type(value)))
                )
            if wanted:
                self._add(kind, name, f"{kind.__name__}.{name}")

    def _visit_function(self, function: FunctionType) -> None:
        self.functions[id(function)] = function
        uses, namespace = _uses(function.__code__), function.__globals__
        self.words |= uses.words
        self._texts |= uses.texts
        self._stored |= uses.stored
        dynamic = not uses.globals.isdisjoint(["globals", "eval", "exec"])
        dynamic |= "__name__" in uses.globals and "modules" in uses.words
        self._add_globals(namespace, namespace if dynamic else uses.globals)
        for name in uses.rebound & uses.globals:
            self._rebound.add((id(namespace), name))
            self._add(namespace, name, name)
        for name, cell in closure_of(function):
            self._add(cell, "cell_contents", name)
            if name in uses.rebound:
                self._rebound.add((id(cell), "cell_contents"))
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self._add(function, name, function.__name__)
        for name in list(vars(function)):
            self._add(function, name, f"{function.__name__}.{name}")
            if not name.startswith("__"):  # a decorator's, which a library's code may set
                self._rebound.add((id(function), name))
        by_name = not uses.words.isdisjoint(["import_module", "__import__", "modules"])
        for name, level in uses.imports | {(text, 0) for text in uses.texts if by_name}:
            with suppress(Exception):  # the program will meet the same error, if it gets there
                self._follow_import("." * level + name, namespace.get("__package__"))

    def _follow_import(self, name: str, package: str | None) -> None:
        name = importlib.util.resolve_name(name, package)
        for part in accumulate(name.split("."), "{}.{}".format):
            if part not in sys.modules and self._importing:
                spec = importlib.util.find_spec(part)
                if spec and self._is_own({"__name__": part, "__file__": spec.origin}):
                    importlib.import_module(part)
            self._pending.append(sys.modules[part])

    def _add_globals(self, namespace: dict[str, Any], names: Collection[str]) -> None:
        for name in sorted(namespace.keys() & names):
            if not name.startswith("__") or name in ("__version__", "__getattr__"):
                self._add(namespace, name, name)

    def _add(self, owner: Any, name: str, label: str) -> None:
        if (id(owner), name) not in self.variables:
            value = read(owner, name)
            template = Template(value)
            self.variables[id(owner), name] = Variable(owner, name, label, value, template)
            self._pending += template.code.values()


def closure_of(function: FunctionType) -> Iterator[tuple[str, CellType]]:
    return zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)


@functools.lru_cache(maxsize=4096)
def _uses(code: CodeType) -> _Uses:
    uses = _Uses(set(), set(code.co_names), set(), set(), set(), set())
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        action, _, kind = step.opname.partition("_")
        if kind in ("GLOBAL", "NAME") and action != "IMPORT":
            uses.globals.add(step.argval)
        if action in ("STORE", "DELETE") and kind in ("GLOBAL", "DEREF"):
            if kind == "GLOBAL" or step.argval in code.co_freevars:
                uses.rebound.add(step.argval)
        elif action in ("STORE", "DELETE") and kind == "ATTR":
            target = steps[at - 1].argval
            if "self" not in (target[-1:] if isinstance(target, tuple) else [target]):
                uses.stored.add(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, wanted = steps[at - 2].argval, steps[at - 1].argval
            inside = (".".join(filter(None, [step.argval, name])) for name in wanted or ())
            uses.imports.update((name, level) for name in [step.argval, *inside])
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            for own, inner in zip(uses, _uses(constant), strict=True):
                own.update(inner)  # type: ignore[attr-defined]
        elif isinstance(constant, str):
            uses.texts.add(constant)
    return uses
