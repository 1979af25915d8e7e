"""Takes one function out of a script, without running the script again.

A script may start runs or delete folders, so only the imports, definitions and assignments that
the function needs are executed. That need not give the values that the run had:
`uncertain_names` says which may be off, and a replay reports no difference while any is.
"""

import ast
import dis
import sys
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from vicinal.errors import InputError
from vicinal.modules import is_users_own
from vicinal.typed.heads import FILE_MODULE_PREFIX

_IMPORTS = (ast.Import, ast.ImportFrom)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
_CONSTANTS = (type(None), int, float, complex, str, bytes, range, FunctionType)
_CONTAINER_METHODS = {*dir(list), *dir(dict), *dir(set)}
_PARTLY_RUN = "_vicinal_partly_run"


def load_from_script(file: Path, name: str, package: str | None = None, whole: bool = False) -> Any:
    """`package` is where its relative imports start. `whole` executes it all, as an import does."""
    module = ModuleType(FILE_MODULE_PREFIX + file.stem.replace(".", "_"))
    vars(module).update({"__file__": str(file), "__package__": package, _PARTLY_RUN: not whole})
    sys.modules[module.__name__] = module
    if not package and str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        script = _Script(file, name)
        exec(_compiled(script.statements if whole else script.kept, str(file)), vars(module))
        return reduce(getattr, name.split("."), module)
    except (Exception, SystemExit) as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot take {name} from {file}: {problem}") from error


def uncertain_names(function: Any) -> list[str]:
    """Those that a script's function uses, and whose values may not be the ones that a run had."""
    function = getattr(function, "func", function)
    scope = getattr(sys.modules.get(getattr(function, "__module__", "")), "__dict__", {})
    in_script = scope.get(_PARTLY_RUN) or scope.get("__name__") == "__main__"
    if not (in_script and Path(scope.get("__file__", "")).is_file()):
        return []
    script = _Script(Path(scope["__file__"]), function.__qualname__)
    return sorted(name for name in script.names if not script.is_certain(name, scope.get(name)))


class _Script:
    """A file's top-level statements, and those of them that one function needs."""

    def __init__(self, file: Path, function: str) -> None:
        self.statements = statements = ast.parse(file.read_bytes(), file).body
        imports = [node for s in statements for node in _executed(s) if isinstance(node, _IMPORTS)]
        self._modules = {name for statement in imports for name in _bound(statement)}
        self._writes = {s: _bound(s) | set(self._changed(s)) for s in statements}
        self.names = {function.partition(".")[0]}
        kept = set(filter(_is_needed_anyway, statements))
        harmless = list(filter(self._is_harmless, statements))
        while True:
            self.names.update(name for s in kept for name in globals_used(_compiled([s])))
            if not (more := {s for s in harmless if self._writes[s] & self.names} - kept):
                break
            kept |= more
        self.kept = [statement for statement in statements if statement in kept]
        self._skipped = [statement for statement in statements if statement not in kept]
        self._mentioned = {name for s in self._skipped for name in globals_used(_compiled([s]))}
        declarations = (n for s in statements for n in ast.walk(s) if isinstance(n, ast.Global))
        self._declared_global = {name for node in declarations for name in node.names}

    def is_certain(self, name: str, value: Any) -> bool:
        """Whether it is written out in the script, and nothing else there can have changed it."""
        if name in self._declared_global or (name in self._mentioned and not _is_constant(value)):
            return False
        places = [at for at, s in enumerate(self.statements) if name in self._writes[s]]
        if not places:
            return True
        writers = [self.statements[at] for at in places]
        between = self.statements[places[0] : places[-1]]  # a run there saw an earlier value
        return all(map(self._is_plain, writers)) and not any(
            _calls(s) for s in between if s in self._skipped
        )

    def _is_plain(self, statement: ast.stmt) -> bool:
        if isinstance(statement, _ASSIGNMENTS):  # `sys.argv[1]` calls nothing
            used = globals_used(_compiled([statement]))
            return not _calls(statement) and self._modules.isdisjoint(used)
        return isinstance(statement, _IMPORTS + _DEFINITIONS) and not _calls(statement)

    def _changed(self, statement: ast.stmt) -> Iterator[str]:
        """The variables that it changes in place, as `table[k] = v` and `rows.append(x)` do."""
        for node in _executed(statement):
            root, dot, _ = _target(node).partition(".")
            if dot and root not in self._modules:
                yield root

    def _is_harmless(self, statement: ast.stmt) -> bool:
        """Whether it calls nothing for its effect but to print, or to fill a container or graph."""
        calls = [node for node in _executed(statement) if isinstance(node, ast.Expr)]
        for root, _, method in (_target(node).rpartition(".") for node in calls):
            fills = method in _CONTAINER_METHODS or method.startswith(("add_", "remove_"))
            own = root and root.partition(".")[0] not in self._modules
            if not (method in ("", "print") or (fills and own)):
                return isinstance(statement, _DEFINITIONS)
        return True


def _is_needed_anyway(statement: ast.stmt) -> bool:
    """Whether it has effects that no name shows."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__" or statement.names[0].name == "*"
    if not isinstance(statement, (ast.Expr, ast.If, *_ASSIGNMENTS)):
        return False
    paths = [path for node in _executed(statement) if (path := _target(node))]
    return bool(paths) and all(p.startswith("sys.path") or p.endswith("random.seed") for p in paths)


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    module = sys.modules.get(value.__module__) if isinstance(value, type) else value
    if isinstance(module, ModuleType):
        return not is_users_own(module.__name__, getattr(module, "__file__", None))
    return isinstance(value, _CONSTANTS)


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it, but for the bodies of functions."""
    yield node
    body = node.body if isinstance(node, _FUNCTIONS) else []
    for child in ast.iter_child_nodes(node):
        if child not in body:
            yield from _executed(child)


def _calls(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Call) for node in _executed(statement))


def _target(node: ast.AST) -> str:
    """What it calls for its effect, or the attribute or item that it assigns to, as `a.b.c`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return ast.unparse(node.value.func).replace("[", ".")
    if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        return ast.unparse(node).replace("[", ".")
    return ""


def _bound(statement: ast.stmt) -> set[str]:
    steps = dis.get_instructions(_compiled([statement]))
    return {step.argval for step in steps if step.opname in ("STORE_NAME", "STORE_GLOBAL")}


def globals_used(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from globals_used(step.argval)


def _compiled(statements: list[ast.stmt], file: str = "") -> CodeType:
    return compile(ast.Module(statements, []), file, "exec", dont_inherit=True)
