"""Takes one function out of a script, without running the script again.

A script with no `__main__` guard would start its runs anew if it were imported. So only the
statements that the function depends on are executed.
"""

import ast
import dis
import sys
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from vicinal.errors import InputError
from vicinal.orchestrator.programs import FILE_MODULE_PREFIX

_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def load_from_script(file: Path, name: str, package: str | None = None) -> Any:
    """`package` is where its relative imports start."""
    module = ModuleType(FILE_MODULE_PREFIX + file.stem.replace(".", "_"))
    module.__file__, module.__package__ = str(file), package
    sys.modules[module.__name__] = module
    if not package and str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        statements = _needed(ast.parse(file.read_bytes(), file).body, name.partition(".")[0])
        exec(_compiled(statements, str(file)), vars(module))
        return reduce(getattr, name.split("."), module)
    except (Exception, SystemExit) as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot take {name} from {file}: {problem}") from error


def _needed(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    imports = [statement for statement in statements if isinstance(statement, _IMPORTS)]
    modules = {bound for statement in imports for bound in _bound(statement)} - {"sys"}
    writes = {s: _bound(s) | (set(_changed(s)) - modules) for s in statements}
    kept: set[ast.stmt] = {statement for statement in imports if _is_blind(statement)}
    names = {name, "sys"}  # for changes to sys.path
    while more := [s for s in statements if s not in kept and writes[s] & names]:
        kept.update(more)
        names.update(used for statement in more for used in _used(_compiled([statement])))
    return [statement for statement in statements if statement in kept]


def _is_blind(statement: ast.Import | ast.ImportFrom) -> bool:
    """Whether an import has effects that no name shows."""
    return getattr(statement, "module", "") == "__future__" or statement.names[0].name == "*"


def _bound(statement: ast.stmt) -> set[str]:
    steps = dis.get_instructions(_compiled([statement]))
    return {step.argval for step in steps if step.opname in ("STORE_NAME", "STORE_GLOBAL")}


def _used(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _used(step.argval)


def _changed(node: ast.AST) -> Iterator[str]:
    """The names whose objects a statement changes, as `table[k] = v` and `rows.append(x)` do."""
    target: ast.AST | None = None
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func
    elif isinstance(getattr(node, "ctx", None), ast.Store):
        target = node
    if isinstance(target, ast.Attribute | ast.Subscript):
        path = ast.unparse(target)
        root = path.replace("[", ".").partition(".")[0]
        if root != "sys" or path.startswith("sys.path"):
            yield root
    if not isinstance(node, _DEFINITIONS):
        for child in ast.iter_child_nodes(node):
            yield from _changed(child)


def _compiled(statements: list[ast.stmt], file: str = "") -> CodeType:
    return compile(ast.Module(statements, []), file, "exec", dont_inherit=True)
