"""What idle rounds cost: `python benchmarks/idle.py [WORD ...]` runs the rows with those words.

64 vertices on a torus pass a million rounds. A row gives the median of three warm runs.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import vicinal

ROUNDS = 1_000_000
FAULTS = [
    *("drop:p=0.1,burst=4", "delay:p=0.2,by=3", "duplicate:p=0.1", "latency:ms=1"),
    *("partition:nodes=0+1,rounds=1000..5000", "crash:nodes=7,at=300000,restart=600000"),
]


async def rest(node: vicinal.Node) -> None:
    await (node.sleep if node.index % 2 else node.listen)(ROUNDS - node.round)


async def duty_cycle(node: vicinal.Node, period: int) -> None:
    """Awake for one round of each period; with a long period, never together with another."""
    await node.sleep(node.index * period // node.n)
    for _ in range(10):
        await node.exchange(node.round)
        await node.sleep(period - 1)


async def one_awake(node: vicinal.Node) -> None:
    """As many rounds as the duty cycles are awake in, for comparison."""
    if node.index:
        return await node.sleep(10 * node.n)
    for _ in range(10 * node.n):
        await node.exchange(node.round)


ROWS: dict[str, tuple[Any, dict[str, Any]]] = {
    "plain": (rest, {}),
    "energy": (rest, {"energy": {"battery": 1000}}),
    "batteries run out": (rest, {"energy": {"battery": 0.3}}),
    "faults": (rest, {"faults": FAULTS, "energy": True}),
    "sleep fault and energy": (rest, {"faults": "sleep:p=0.1", "energy": True}),
    "resets": (rest, {"faults": "reset:p=0.01"}),
    "traced": (rest, {"trace": True, "energy": True}),
    "progress": (rest, {"progress": lambda round: None}),
    "awake 1 in 1,000": (duty_cycle, {"params": {"period": 1000}}),
    "one always awake": (one_awake, {}),
}


def seconds(program: Any, options: dict[str, Any]) -> tuple[float, float]:
    """From call to result, and of that, the rounds."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run") if options.get("trace") else None
        started = time.perf_counter()
        run = vicinal.run("torus:8x8", program, seed=1, out=out, **options)
        return time.perf_counter() - started, run.stats["run_s"]


if __name__ == "__main__":
    for mode in ("task", "process"):
        seconds(rest, {"mode": mode})
        for name, (program, options) in ROWS.items():
            if all(word in f"{mode} {name}" for word in sys.argv[1:]):
                runs = [seconds(program, options | {"mode": mode}) for _ in range(3)]
                whole, rounds = map(statistics.median, zip(*runs, strict=True))
                print(f"{mode:8}{name:24}{whole:6.2f} s, of which rounds {rounds:.3f}", flush=True)
