"""The modules that this process has imported, and which of them are the user's own."""

import sys
import sysconfig
from functools import cache
from pathlib import Path


def module_files(skip: int = 0) -> dict[str, str]:
    """Each module's file, by name. `skip` leaves out so many of those imported first."""
    modules = list(sys.modules.items())[skip:]
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
    return {name: file for name, file in files.items() if type(file) is str}


@cache
def is_users_own(module: str, file: str | None) -> bool:
    """Whether it is a Python file that is neither Vicinal's, nor Python's, nor installed."""
    top = module.partition(".")[0]
    if top == "vicinal" or not file or not file.endswith(".py"):
        return False
    path = Path(file)
    if {"site-packages", "dist-packages"} & {*path.parts} or path.is_relative_to(_library()):
        return False
    roots = [place.parent for place in (path, *path.parents) if place.stem == top]
    return not any(top in _installed_in(root) for root in roots)


@cache
def _library() -> str:
    return sysconfig.get_path("stdlib")


@cache
def _installed_in(folder: Path) -> set[str]:
    """The top-level modules that `pip install --target` has put there."""
    lines = (x for file in folder.glob("*.dist-info/RECORD") for x in file.read_text().splitlines())
    return {line.partition(",")[0].partition("/")[0].removesuffix(".py") for line in lines}
