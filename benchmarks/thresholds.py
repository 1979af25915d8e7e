"""Rounds to mix as models pass the paper's thresholds: the last two tables of docs/claims.md.

Usage: python benchmarks/thresholds.py fugacity|colours [FIGURE.png]
"""

import sys

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

import vicinal

GRAPH, MAX_ROUNDS = "regular:n=128,d=8", 1000
# The model, the label and values of its parameter, and where the theorems end.
SWEEPS = {
    "fugacity": ("hardcore:fugacity={}/D", "λΔ", [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4], [1]),
    "colours": ("coloring:q={}D", "q/Δ", [4, 3.5, 3, 2.75, 2.5, 2.25, 2], [2, 2 + 2**0.5]),
}
CHAINS = {
    "local-metropolis": ("local-metropolis", None),
    "local-metropolis, activation 0.5": ("local-metropolis", 0.5),
    "luby-glauber": ("luby-glauber", None),
}


def median(spec, algorithm, activation):
    options = {"max_rounds": MAX_ROUNDS, "activation": activation, "seed": 1, "mode": "block"}
    [row] = vicinal.mixing(spec, GRAPH, algorithm, **options)
    return row.median


def main(name, path=None):
    spec, label, values, thresholds = SWEEPS[name]
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    print(label, *values, sep=" | ")
    for chain, arguments in CHAINS.items():
        rounds = [median(spec.format(value), *arguments) for value in values]
        print(chain, *(r or f"over {MAX_ROUNDS:,}" for r in rounds), sep=" | ", flush=True)
        axes.plot(values, [r or float("nan") for r in rounds], "o-", label=chain)
    for threshold in thresholds:
        axes.axvline(threshold, color="gray", linestyle=":")
    axes.set(xlabel=label, ylabel="rounds until twins meet", yscale="log", title=GRAPH)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend()
    if path:
        figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
