"""What recording, querying, replaying and reporting cost, on a small and a large network.

    python benchmarks/recording_costs.py

All runs in this process, and the figures are its CPU seconds, which other load disturbs little.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import vicinal

SIZES = {"torus:4x4": 2000, "torus:100x100": 20}  # rounds


async def flood_sum(node: vicinal.Node, rounds: int) -> int:
    x = node.id
    for _ in range(rounds):
        x = (x + sum((await node.exchange(x)).values()) + 1) % 1000003
    return int(x)


def measure(topology: str, rounds: int, scratch: Path) -> dict[str, str]:
    def run(**recording: object) -> object:
        options = {"workers": 0, "links": "trunk", "seed": 1, "faults": ["drop:p=0.05"]}
        return vicinal.run(topology, flood_sum, params={"rounds": rounds}, **options, **recording)

    traced = scratch / "traced"
    steps: dict[str, Callable[[], object]] = {
        "run": run,
        "run with out": lambda: run(out=scratch / "untraced"),
        "run with trace": lambda: run(out=traced, trace=True),
        "one vertex's messages": lambda: vicinal.read_trace(traced).messages(vertex=5),
        "replay": lambda: vicinal.replay(traced),
        "replay of one vertex": lambda: vicinal.replay(traced, node=5),
        "report": lambda: vicinal.report(traced),
    }
    figures = {}
    for name, step in steps.items():
        started = time.process_time()
        step()
        figures[name] = f"{time.process_time() - started:.2f} s"
    for file in ("untraced/trace.bin", "traced/trace.bin", "traced/report.html"):
        figures[file] = f"{(scratch / file).stat().st_size / 1e6:.1f} MB"
    return figures


if __name__ == "__main__":
    for topology, rounds in {"ring:6": 1, **SIZES}.items():  # the first pays for the imports
        with tempfile.TemporaryDirectory() as scratch:
            figures = measure(topology, rounds, Path(scratch))
        if topology in SIZES:
            print(f"{topology}, {rounds:,} rounds")
            print(*(f"  {name:24}{figure:>9}" for name, figure in figures.items()), sep="\n")
