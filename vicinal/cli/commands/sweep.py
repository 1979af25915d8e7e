"""`vicinal sweep`: every cell of an experiment file's grid."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vicinal.cli import options
from vicinal.cli.output import print_json, print_summary, progress
from vicinal.errors import Error
from vicinal.wording import counted


def command(
    path: Annotated[Path, Argument(metavar="EXPERIMENT.toml", help="The grid to run.")],
    out: Annotated[
        Path | None, Option(help="The folder to fill or resume. [default: EXPERIMENT-results]")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run the cells that failed again.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Run a grid of topologies, programs or models, faults and seeds. Run it again to resume."""
    from vicinal.orchestrator.experiments import outputs
    from vicinal.orchestrator.experiments.experiment import read_experiment
    from vicinal.orchestrator.experiments.sweep import run_experiment

    experiment = read_experiment(path)
    try:
        with progress("cells", experiment.size) as advance:
            sweep = run_experiment(experiment, out, retry_failed, advance)
    except KeyboardInterrupt:
        print("interrupted; the same command resumes after the finished cells", file=sys.stderr)
        raise
    cells, failed = len(sweep.rows), sweep.failed
    if json:
        counts = {"cells": cells, "ran": sweep.ran, "failed": len(failed)}
        print_json(counts | {"out": sweep.folder, "read": sweep.read, "summary": sweep.summary})
    else:
        names = (outputs.RESULTS, outputs.SUMMARY, outputs.PLOT, outputs.FAILURES)
        written = [name for name in names if (sweep.folder / name).exists()]
        print_summary(
            {
                **({"read": "\n".join(sweep.read)} if sweep.read else {}),
                "grid": " x ".join([*experiment.axes, counted(len(experiment.seeds), "seed")]),
                "cells": f"{cells:,}: {sweep.ran:,} run now, {cells - sweep.ran:,} from before",
                "files": f"{sweep.folder}: {', '.join(written)}",
            }
        )
    if failed:
        raise Error(
            f"{len(failed):,} of {counted(cells, 'cell')} failed; see "
            f"{sweep.folder / outputs.FAILURES}. The first: {failed[0]['error']}"
        )
