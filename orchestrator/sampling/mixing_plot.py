"""The plot of `vicinal mixing`: rounds against the size of the graph, and against its degree."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from vicinal.models.chains import CHAINS
from vicinal.orchestrator.sampling.mixing import Mixing

AXES = {"n": "vertices n", "max_degree": "largest degree Δ"}
SYMBOLS = {"n": "n", "max_degree": "Δ"}
MARKERS = "os^Dv<>"


def plot_mixing(rows: list[Mixing], title: str, path: Path) -> None:
    """A panel for each of n and Δ that varies. Bars span the middle half of the trials."""
    varying = [key for key in AXES if len({getattr(row, key) for row in rows}) > 1] or ["n"]
    figure = Figure(figsize=(6.4 * len(varying), 4.6), layout="constrained")
    for axes, key in zip(figure.subplots(1, len(varying), squeeze=False)[0], varying, strict=True):
        _panel(axes, [row for row in rows if row.median], key)
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=110)


def _panel(axes: Axes, rows: list[Mixing], key: str) -> None:
    [fixed] = AXES.keys() - {key}
    levels = sorted({getattr(row, fixed) for row in rows})
    # On a grid of both, each level of the other gets a line. If both change together, one line.
    on_grid = 1 < len(levels) < len({(row.n, row.max_degree) for row in rows})
    lines: dict[tuple[str, int], list[Mixing]] = {}
    for row in sorted(rows, key=lambda row: getattr(row, key)):
        lines.setdefault((row.algorithm, getattr(row, fixed) if on_grid else levels[0]), []).append(
            row
        )
    names = list(dict.fromkeys([*CHAINS, *(row.algorithm for row in rows)]))
    for (algorithm, level), line in sorted(lines.items()):
        xs = [getattr(row, key) for row in line]
        color = f"C{names.index(algorithm)}"
        marker = MARKERS[levels.index(level) % len(MARKERS)]
        label = f"{algorithm}, {SYMBOLS[fixed]} = {level}" if on_grid else algorithm
        axes.plot(xs, [row.median or 0 for row in line], color=color, marker=marker, label=label)
        lows = [row.lower_quartile or 0 for row in line]
        axes.vlines(xs, lows, [row.upper_quartile or row.median or 0 for row in line], color=color)
    note = f" ({SYMBOLS[fixed]} = {levels[0]})" if len(levels) == 1 else ""
    axes.set(xlabel=AXES[key] + note, ylabel="rounds until twins meet")
    if not rows:
        axes.text(0.5, 0.5, "no twins met within max_rounds", ha="center")
        return
    axes.set_xscale("log" if min(getattr(row, key) for row in rows) else "symlog", base=2)
    axes.set_xticks(sorted({getattr(row, key) for row in rows}))
    medians = [row.median for row in rows if row.median]
    if key == "n" and max(medians) <= 20 * min(medians):
        axes.set_ylim(bottom=0)  # log n shows as a straight line
    else:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)
