"""`sweep`: checks a whole experiment, then runs the cells that its folder lacks."""

import os
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vicinal.errors import Error, InputError
from vicinal.orchestrator.experiments import keys, measures, outputs
from vicinal.orchestrator.experiments.experiment import (
    PARAM,
    PLACEHOLDER,
    Experiment,
    points,
    read_experiment,
)
from vicinal.orchestrator.experiments.journal import Record, open_journal
from vicinal.orchestrator.experiments.measures import Metrics
from vicinal.orchestrator.experiments.outputs import Cell, Row, Sweep
from vicinal.orchestrator.experiments.sources import Sources
from vicinal.orchestrator.experiments.trials import Planner, Trial
from vicinal.orchestrator.user_code import require_not_loading
from vicinal.topologies.writing import write_whole

_REFRESH_S = 15  # between updates of results.csv


def sweep(
    path: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    retry_failed: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Sweep:
    """Run the grid of an experiment file, and write its tables and plot to the folder `out`.

    The default folder is `NAME-results`, beside `NAME.toml`. Cells that it holds are not run again
    unless their settings, files or code have changed, or they failed and `retry_failed` is set.
    A cell that fails does not stop the others. `progress` gets the number of finished cells.
    """
    return run_experiment(read_experiment(path), out, retry_failed, progress)


def run_experiment(
    experiment: Experiment,
    out: str | os.PathLike[str] | None,
    retry_failed: bool,
    progress: Callable[[int], object] | None,
) -> Sweep:
    require_not_loading()
    path = experiment.path
    folder = (Path(out) if out else path.with_name(f"{path.stem}-results")).expanduser().absolute()
    with Sources(path.parent) as sources:
        trials, metrics = _plan(experiment, sources)
        with open_journal(folder) as journal:
            todo = [(trial, seed) for trial in trials for seed in experiment.seeds]
            stored = (journal.get(trial.identity, seed) for trial, seed in todo)
            records = [r if r and sources.are_unchanged(r.get("late")) else None for r in stored]
            missing = [i for i, r in enumerate(records) if not r or (retry_failed and "error" in r)]

            def finished() -> list[Cell]:
                pairs = zip(todo, records, strict=True)
                return [Cell(trial.point, seed, r) for (trial, seed), r in pairs if r]

            outputs.clear(folder)
            written = -float("inf")
            try:
                for done, i in enumerate(missing, len(todo) - len(missing)):
                    if time.monotonic() > written + _REFRESH_S:
                        outputs.write_results(experiment, finished(), folder)
                        written = time.monotonic()
                    if progress:
                        progress(done)
                    trial, seed = todo[i]
                    record, imported = _attempt(trial, seed, metrics)
                    if late := sources.imported_late(imported):
                        record["late"] = late
                    sources.require_unchanged()
                    journal.put(trial.identity, seed, record)
                    records[i] = record
            finally:
                rows = outputs.write_results(experiment, finished(), folder)
            if progress:
                progress(len(todo))
            summary = _write_summary(experiment, finished(), folder)
    read = list(dict.fromkeys(trial.read for trial in trials if trial.read))
    return Sweep(rows, summary, folder, len(missing), read)


def _plan(experiment: Experiment, sources: Sources) -> tuple[list[Trial], Metrics | None]:
    where, metrics, identity = "metrics", None, []
    try:
        if experiment.metrics:
            if ":" not in experiment.metrics:
                raise InputError(f"{experiment.metrics!r} names no function; write file.py:fn")
            function, code = sources.function(experiment.metrics)
            metrics, identity = Metrics(function), [experiment.metrics, code]
        planner, trials = Planner(sources, identity), []
        for point in points(experiment):
            where = str(point) and f"where {point}"
            trials.append(planner.plan(point, metrics is not None and metrics.takes_cell))
    except InputError as error:
        place = ", ".join(filter(None, [str(experiment.path), where]))
        raise InputError(f"{place}: {error}{_advice(experiment, str(error))}") from None
    return trials, metrics


def _advice(experiment: Experiment, message: str) -> str:
    """For a mistake in the file's layout, which shows only as a bad spec or parameter."""
    for name in PLACEHOLDER.findall(message):
        if name not in experiment.variables and f"{{{name}}}" in str(experiment.settings):
            return f". Give the values of {{{name}}} under [variables]"
    for key in (*keys.SETTINGS, *keys.OTHERS):
        if PARAM + key in experiment.settings and f"unknown parameter {key!r}" in message:
            return f". To set {key}, move it above the first [table]"
    return ""


def _attempt(trial: Trial, seed: int, metrics: Metrics | None) -> tuple[Record, dict[str, str]]:
    """The cell's record, and the modules that its hosts imported."""
    result: Any = None
    try:
        result = trial.run(seed)
        record: Record = {"standard": measures.standard(result)}
        if metrics:
            record["metrics"] = metrics(result, trial.point.columns | {"seed": seed})
    except Error as error:
        record = {"error": f"{type(error).__name__}: {error}"}
        result = getattr(error, "partial", result)
    except (Exception, SystemExit) as error:
        record = {"error": f"{type(error).__name__}: {error}\n{traceback.format_exc().rstrip()}"}
    return record, getattr(result, "imported", {})


def _write_summary(experiment: Experiment, cells: list[Cell], folder: Path) -> list[Row]:
    """The summary, and its plot if any cell succeeded."""
    found = outputs.estimates(
        cells, outputs.metric_names(cells, measures.STANDARD[experiment.kind])
    )
    rows = outputs.summary_rows(found)
    outputs.write_csv(folder / outputs.SUMMARY, rows)
    if not all(cell.error for cell in cells):
        from vicinal.orchestrator.experiments.plotting import plot

        names = _plotted(experiment, cells, {estimate.metric for estimate in found})
        write_whole(folder / outputs.PLOT, plot(experiment, found, names))
    return rows


def _plotted(experiment: Experiment, cells: list[Cell], numeric: set[str]) -> list[str]:
    wanted = experiment.plot.get("y", [])
    try:
        known = outputs.metric_names(cells, measures.STANDARD[experiment.kind])
        keys.require_known("metric for plot.y", wanted, known)
    except InputError as error:
        raise InputError(f"{experiment.path}: {error}. The cells are saved") from None
    names = [name for name in wanted or outputs.metric_names(cells, ()) if name in numeric]
    return list(dict.fromkeys(names)) or ["rounds", "delivered"]
