"""Refuses an asyncio program whose modules take the real time or randomness as they are imported.

Such a value differs in each launch, is the same at every vertex, and is years from their clocks.
"""

import ast
import linecache
import os
import random
import secrets
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from inspect import getattr_static
from types import MethodType, ModuleType
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.nodes.asyncio_programs.program import OnAsyncio
from vicinal.nodes.protocol import Job
from vicinal.nodes.state.isolation import packages_of
from vicinal.nodes.state.reach import Reach

_CLOCKS = ("time", "monotonic", "perf_counter")
_ALWAYS = [getattr(time, clock + unit) for clock in _CLOCKS for unit in ("", "_ns")]
_ALWAYS += [time.clock_gettime, os.urandom, uuid.uuid1, uuid.uuid4]
_ALWAYS += [value for name, value in vars(secrets).items() if name.startswith(("token_", "rand"))]
_WITHOUT_ARGUMENTS: list[Any] = [random.Random, np.random.default_rng, np.random.RandomState]
_WITHOUT_ARGUMENTS += [time.gmtime, time.localtime, time.ctime, time.asctime]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def require_no_early_draws(job: Job, allowed: Collection[str]) -> None:
    programs = [program for program, _ in job if isinstance(program, OnAsyncio)]
    reach = Reach(programs, packages_of(job), importing=True)
    namespaces = [*(f.__globals__ for f in reach.functions.values())]
    namespaces += map(vars, reach.modules.values())
    labels = {variable.label for variable in reach.variables.values()}
    for namespace in {id(namespace): namespace for namespace in namespaces}.values():
        file = str(namespace.get("__file__"))
        linecache.checkcache(file)
        assigned = _assigned_calls("".join(linecache.getlines(file)))
        seeded = any(_callee(call, namespace) is random.seed for _, call in assigned if call.args)
        for label, call in assigned:
            reached = label in labels if "." in label else (id(namespace), label) in reach.variables
            if not reached or {label, label.rpartition(".")[2]} & {*allowed}:
                continue
            if _is_real(call, _callee(call, namespace), seeded):
                raise InputError(
                    f"{label} is set from {ast.unparse(call)} as its module is imported ({file}, "
                    f"line {call.lineno}), so it follows neither a vertex's clock nor the seed. "
                    "Set it inside the main function, or pass it in params=. If it changes no "
                    f"result, give allow_shared=[{label!r}] (--allow-shared)"
                )


def _is_real(call: ast.Call, callee: Any, seeded: bool) -> bool:
    owner = callee.__self__ if type(callee) in (MethodType, type(len)) else None
    if isinstance(owner, type) and issubclass(owner, date):
        return callee.__name__ in ("now", "utcnow", "today")
    if any(callee is vars(random)[name] for name in random.__all__ if name.islower()):
        return not seeded
    real = _ALWAYS if call.args or call.keywords else _ALWAYS + _WITHOUT_ARGUMENTS
    return any(callee is function for function in real)


def _callee(call: ast.Call, namespace: dict[str, Any]) -> Any:
    first, *rest = ast.unparse(call.func).split(".")
    found = namespace.get(first)
    for name in rest:
        look_up = getattr if issubclass(type(found), type | ModuleType) else getattr_static
        found = look_up(found, name, None)
    return found


@lru_cache(maxsize=256)
def _assigned_calls(source: str) -> list[tuple[str, ast.Call]]:
    """The calls that an import makes, each with the variable that it goes into, or with ""."""
    with suppress(SyntaxError):  # it has been edited since
        return list(_calls(ast.parse(source), "", []))
    return []


def _calls(node: ast.AST, scope: str, labels: list[str]) -> Iterator[tuple[str, ast.Call]]:
    if isinstance(node, ast.ClassDef):
        scope = f"{node.name}."
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = (part for target in targets for part in getattr(target, "elts", [target]))
        labels = [scope + part.id for part in parts if isinstance(part, ast.Name)]
    elif isinstance(node, ast.Call):
        yield from ((label, node) for label in labels or [""])
    if not isinstance(node, _FUNCTIONS):
        for child in ast.iter_child_nodes(node):
            yield from _calls(child, scope, labels)
