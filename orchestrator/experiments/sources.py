"""The files and modules that an experiment depends on: where they are, and whether they changed."""

import ast
import hashlib
import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, Self

from vicinal import specs
from vicinal.errors import Error, InputError
from vicinal.nodes.external.program import External
from vicinal.orchestrator.programs import load_function, resolve
from vicinal.topologies.generators import GENERATORS


class Sources:
    """Inside its `with`, modules beside the experiment can be imported, and are read afresh."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._files: dict[Path, tuple[str, object]] = {}  # the hash, and the stamp when hashed
        self._functions: dict[str, tuple[Any, list[str]]] = {}
        self._code: set[Path] = set()
        self._displaced: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._search_path = list(sys.path)
        sys.path.append(str(self._folder))
        importlib.invalidate_caches()
        return self

    def __exit__(self, *details: object) -> None:
        sys.path[:] = self._search_path
        unimport(self._code)
        sys.modules.update(self._displaced)

    def path(self, name: str) -> str:
        return str(self._folder / os.path.expanduser(name))

    def path_or_spec(self, text: str, signs: str = ":") -> str:
        """A file if there is one; otherwise a spec, if it has one of its `signs`."""
        is_spec = any(sign in text for sign in signs) or specs.split(text)[0] in GENERATORS
        return text if is_spec and not os.path.isfile(self.path(text)) else self.path(text)

    def hashes(self, names: Iterable[str | Path]) -> list[str]:
        """Of the contents of those that are files."""
        files = [Path(name) for name in names if os.path.isabs(name) and os.path.isfile(name)]
        for file in files:
            if file not in self._files:
                try:
                    stamp = _stamp(file)
                    with file.open("rb") as content:
                        digest = hashlib.file_digest(content, "sha256").hexdigest()
                except OSError as error:
                    raise InputError(f"cannot read {file}: {error.strerror}") from None
                self._files[file] = digest, stamp
        return [self._files[file][0] for file in files]

    def function(self, reference: str) -> tuple[Any, list[str]]:
        """A built-in program, `file.py:fn` or `module:fn`; and the hashes of its code."""
        if reference not in self._functions:
            self._functions[reference] = self._load(reference)
        return self._functions[reference]

    def require_unchanged(self) -> None:
        for file, (digest, stamp) in list(self._files.items()):
            if _stamp(file) != stamp:
                del self._files[file]
                if self.hashes([file]) != [digest]:
                    raise Error(f"{file} changed during the sweep; run the sweep again")

    def _load(self, reference: str) -> tuple[Any, list[str]]:
        source, _, name = reference.rpartition(":")
        if not source:
            return resolve(reference), []
        if source.endswith(".py"):
            file = Path(self.path(source)).resolve()
            reference, code = f"{file}:{name}", with_imports([file], [file.parent, self._folder])
        else:
            code = with_imports(local_files(source, [self._folder]), [self._folder])
        self._displaced |= unimport(code - self._code)
        self._code |= code
        forget_bytecode(code)
        hashes = self.hashes(code)
        function = load_function(reference)
        installed = getattr(sys.modules.get(source), "__file__", None)
        words = function.command if isinstance(function, External) else []
        others = [*filter(None, [installed]), *map(os.path.abspath, words)]
        return function, sorted({*hashes, *self.hashes(others)})


def _stamp(file: Path) -> object:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


def with_imports(files: Iterable[Path], folders: list[Path]) -> set[Path]:
    """These files, and all that they import from those folders, even inside a function."""
    found: set[Path] = set()
    pending = list(files)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += [other for name in _imported(file) for other in local_files(name, folders)]
    return found


def _imported(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return  # loading it will say what is wrong
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module


def local_files(module: str, folders: list[Path]) -> list[Path]:
    """The file of a module in these folders, or all files of its package."""
    top = module.partition(".")[0]
    if top == "vicinal" or not top.isidentifier():
        return []
    return [file for at in folders for file in (*at.glob(f"{top}.py"), *at.glob(f"{top}/**/*.py"))]


def forget_bytecode(files: set[Path]) -> None:
    """Python trusts it if the size and the second match, so it can outlive a quick edit."""
    for file in files:
        with suppress(OSError):
            os.unlink(cache_from_source(str(file)))


def unimport(files: set[Path]) -> dict[str, Any]:
    paths = set(map(str, files))
    modules = list(sys.modules.items())
    stale = [n for n, m in modules if getattr(m, "__dict__", {}).get("__file__") in paths]
    return {name: sys.modules.pop(name) for name in stale if name != "__main__"}
