"""`Sweep`, what a sweep gives back; and the files of its folder."""

from dataclasses import dataclass
from pathlib import Path

from vicinal.errors import InputError
from vicinal.orchestrator.experiments import keys, tables
from vicinal.orchestrator.experiments.experiment import Experiment
from vicinal.orchestrator.experiments.measures import STANDARD
from vicinal.orchestrator.experiments.tables import Cell, Row
from vicinal.topologies.writing import write_whole

RESULTS, SUMMARY, PLOT, FAILURES = "results.csv", "summary.csv", "plot.png", "failures.txt"


@dataclass(repr=False)
class Sweep:
    rows: list[Row]
    """One for each cell, as in results.csv. `pandas.DataFrame` takes them as they are."""
    summary: list[Row]
    """One for each point and metric, as in summary.csv."""
    folder: Path
    ran: int
    """The cells that this call ran. The others were in the folder."""

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["status"] == "failed"]

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.rows):,} cells, {len(self.failed):,} failed, in {self.folder}>"


def clear(folder: Path) -> None:
    """These may show another version of the experiment, and the journal can rebuild them."""
    for name in (RESULTS, SUMMARY, PLOT, FAILURES):
        (folder / name).unlink(missing_ok=True)


def write_results(experiment: Experiment, cells: list[Cell], folder: Path) -> list[Row]:
    rows = tables.result_rows(cells, tables.metric_names(cells, STANDARD[experiment.kind]))
    if rows:
        tables.write_csv(folder / RESULTS, rows)
    tables.write_failures(folder / FAILURES, cells)
    return rows


def write_summary(experiment: Experiment, cells: list[Cell], folder: Path) -> list[Row]:
    """The summary, and its plot if any cell succeeded."""
    found = tables.estimates(cells, tables.metric_names(cells, STANDARD[experiment.kind]))
    rows = tables.summary_rows(found)
    tables.write_csv(folder / SUMMARY, rows)
    if not all(cell.error for cell in cells):
        from vicinal.orchestrator.experiments.plotting import plot

        names = _plotted(experiment, cells, {estimate.metric for estimate in found})
        write_whole(folder / PLOT, plot(experiment, found, names))
    return rows


def _plotted(experiment: Experiment, cells: list[Cell], numeric: set[str]) -> list[str]:
    wanted = experiment.plot.get("y", [])
    try:
        known = tables.metric_names(cells, STANDARD[experiment.kind])
        keys.require_known("metric for plot.y", wanted, known)
    except InputError as error:
        raise InputError(f"{experiment.path}: {error}. The cells are saved") from None
    names = [name for name in wanted or tables.metric_names(cells, ()) if name in numeric]
    return list(dict.fromkeys(names)) or ["rounds", "delivered"]
