"""`vicinal mixing`: rounds to mix against the size and the degree of the graph."""

import csv
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vicinal.cli import options, output, sampling
from vicinal.errors import InputError

if TYPE_CHECKING:
    from vicinal.orchestrator.sampling.mixing import Mixing

Sources = Annotated[
    list[str] | None,
    Argument(
        metavar="[TOPOLOGY]...", help="Graphs to measure on. [default: random regular graphs]"
    ),
]
Spec = Annotated[
    str,
    Option("--model", help="Such as hardcore:fugacity=0.5/D or coloring:q=4D; D is the degree."),
]
Sizes = Annotated[
    str | None, Option("--n", help="Sizes of the regular graphs. [default: 32,64,128,256]")
]
Degrees = Annotated[str | None, Option("--degree", help="Their degrees, such as 4,8. [default: 4]")]
Algorithms = Annotated[
    list[str] | None,
    Option(
        "--algorithm",
        help="A chain, or file.py:step. Repeatable. [default: luby-glauber and local-metropolis]",
    ),
]
Trials = Annotated[int, Option(help="Pairs of chains for each measurement.")]
Out = Annotated[Path | None, Option(help="A new folder for mixing.csv and mixing.png.")]


def command(
    spec: Spec,
    sources: Sources = None,
    sizes: Sizes = None,
    degrees: Degrees = None,
    radius: options.Radius = None,
    radio: options.Radio = None,
    columns: options.Columns = None,
    format: options.Format = None,
    algorithms: Algorithms = None,
    trials: Trials = 64,
    max_rounds: sampling.MaxRounds = None,
    activation: sampling.Activation = None,
    seed: options.Seed = None,
    mode: options.SamplerMode = None,
    workers: options.Workers = None,
    links: options.Links = None,
    faults: options.Faults = None,
    out: Out = None,
    json: options.Json = False,
) -> None:
    """Measure the rounds that chains need to mix, against graph size and degree.

    A chain starts from all 0 and its twin from all 1, and they run until they meet. The table gives
    the median over the trials.
    """
    from vicinal.faults import radio_switch
    from vicinal.orchestrator.records.folder import publish, require_free
    from vicinal.orchestrator.sampling.mixing import mixing
    from vicinal.topologies.loading import load

    if out:
        require_free(out)
    if sources and (sizes or degrees):
        raise InputError("give either topologies, or --n and --degree for regular graphs")
    sources = sources or [
        f"regular:n={n},d={degree}"
        for n in _numbers("--n", sizes or "32,64,128,256")
        for degree in _numbers("--degree", degrees or "4")
    ]
    names = ",".join(algorithms or ["luby-glauber", "local-metropolis"]).split(",")
    graphs = [load(source, radius, radio, columns, format) for source in sources]
    read = [graph.account for graph in graphs if graph.notes]
    with output.progress("measurement", len(sources) * len(names)) as progress:
        rows = mixing(
            spec,
            graphs,
            names,
            trials=trials,
            max_rounds=max_rounds,
            activation=activation,
            progress=progress,
            radio=radio_switch(radio),
            **options.given(seed=seed, mode=mode, workers=workers, links=links, faults=faults),
        )
    facts = {"kind": "mixing", "model": spec, "seed": rows[0].seed, "faults": faults or []}
    facts.update(rows=list(map(asdict, rows)), read=read)
    folder = publish(out, facts, lambda stage: _write(stage, rows, spec)) if out else None
    if json:
        output.print_json(facts | {"out": folder})
        return
    print(_table(rows), end="\n\n")
    files = f"{folder}: mixing.csv, mixing.png" if folder else "none; give --out FOLDER for a plot"
    summary = {"model": spec, "trials": trials, "seed": rows[0].seed, "files": files}
    output.print_summary(({"read": "\n".join(read)} if read else {}) | summary)


def _numbers(option: str, text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes whole numbers such as 16,32,64, got {text!r}") from None


def _table(rows: list["Mixing"]) -> str:
    def shown(rounds: int | None) -> str:
        return "over the limit" if rounds is None else f"{rounds:,}"

    def middle_half(row: "Mixing") -> str:
        upper = "" if row.lower_quartile is None else f" to {shown(row.upper_quartile)}"
        return shown(row.lower_quartile) + upper

    return sampling.table(
        ["topology", "n", "Δ", "algorithm", "median rounds", "middle half"],
        [
            [
                *(row.topology, row.n, row.max_degree, row.algorithm, shown(row.median)),
                middle_half(row),
            ]
            for row in rows
        ],
    )


def _write(folder: Path, rows: list["Mixing"], spec: str) -> None:
    from vicinal.orchestrator.sampling.mixing_plot import plot_mixing
    from vicinal.plain import cell

    with open(folder / "mixing.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(asdict(rows[0]))
        writer.writerows(map(cell, asdict(row).values()) for row in rows)
    plot_mixing(rows, spec, folder / "mixing.png")
