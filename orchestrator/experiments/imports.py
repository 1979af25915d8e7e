"""Finds the user's own modules that a program or a metrics function depends on."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any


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
