"""Carries coverage.py's measurement into hosts, and what they measured back to the launcher.

Hosts write no data files: their lines join the launcher's own, so there is nothing to combine.
This is the one place that uses a private part of coverage.py.
"""

import sys
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from typing import Any

Measured = dict[str, list[Any]]  # file → its lines, or its arcs

_SHARED_OPTIONS = "branch cover_pylib include omit relative_files source source_pkgs timid"
# A host runs only part of the project, which is no cause for a warning.
_SILENCED = ["already-imported", "module-not-imported", "module-not-measured", "no-data-collected"]


def instrument() -> Callable[[], Callable[[], Measured]] | None:
    """For `SupervisorSetup.instrument`: None unless coverage is measuring this process."""
    running = _running()
    if running is None:
        return None
    from coverage.files import relative_directory

    names = _SHARED_OPTIONS.split() + ["source_dirs"] * hasattr(running.config, "source_dirs")
    options = {f"run:{name}": running.get_option(f"run:{name}") for name in names}
    options["run:disable_warnings"] = _SILENCED
    # The class is an argument so that the supervisor imports coverage, once for all its hosts.
    return partial(_start, type(running), options, relative_directory())


def absorb(measured: Measured) -> None:
    """Add a host's lines to the launcher's, under the current context."""
    running = _running()
    if running is None:
        return
    # Mid-run, the public `get_data` would warn of every module that is yet to be imported.
    data = running._data
    if running.get_option("run:branch"):
        data.add_arcs(measured)
    else:
        data.add_lines(measured)


def _running() -> Any:
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    return coverage and coverage.current()


def _start(kind: Any, options: dict[str, Any], folder: str) -> Callable[[], Measured]:
    coverage = kind(data_file=None, config_file=False)
    for name, value in options.items():
        coverage.set_option(name, value)
    with chdir(folder):  # relative paths in the options start there, wherever a test has gone
        coverage.start()

    def measured_so_far() -> Measured:
        data = coverage.get_data()
        read = data.arcs if data.has_arcs() else data.lines
        return {file: found for file in data.measured_files() if (found := read(file))}

    return measured_so_far
