"""How time and memory grow: each size at its usual value, and at ten times that."""

import json
import sys
import time

from compare import output_of
from workloads import family, memory

import vicinal

# What grows, its usual value, and the run for a value: topology, rounds, bytes per message.
RUNS = {
    "vertices": (10_000, lambda n: (f"torus:{n // 100}x100", 20, 8)),
    "degree": (10, lambda d: (f"regular:n=5000,d={d}", 20, 8)),
    "rounds": (10_000, lambda rounds: ("torus:4x4", rounds, 8)),
    "message bytes": (100_000, lambda size: ("torus:8x8", 20, size)),
}
CHAINS = 20_000


async def chatter(node, size):
    while True:
        await node.exchange(bytes(size))


def measure(what, value):
    """The seconds of the rounds, and the memory of all processes after the last."""
    readings = []

    def read_memory(round):
        if round == rounds:
            started = time.perf_counter()
            readings.extend([memory(family()), time.perf_counter() - started])

    if what == "chains":
        rounds, model = 50, vicinal.models.coloring("torus:16x16", 16)
        stats = vicinal.sample(model, chains=value, rounds=rounds, progress=read_memory).stats
        readings[1] = 0  # a lone block's `run_s` leaves `progress` out
    else:
        topology, rounds, size = RUNS[what][1](value)
        links = "trunk" if what in ("vertices", "degree") else "edge"
        options = {"rounds": rounds, "links": links, "progress": read_memory}
        stats = vicinal.run(topology, chatter, params={"size": size}, **options).stats
    return {"seconds": stats["run_s"] - readings[1], "megabytes": readings[0] / 1e6}


def main():
    print("| grows | from, to | seconds | time ratio | MB in all |\n|---|---|---|---|---|")
    for what, usual in [*((what, run[0]) for what, run in RUNS.items()), ("chains", CHAINS)]:
        a, b = (output_of(sys.executable, __file__, what, value) for value in (usual, 10 * usual))
        cells = [
            what,
            f"{usual:,} → {10 * usual:,}",
            f"{a['seconds']:.2f} → {b['seconds']:.2f}",
            f"{b['seconds'] / a['seconds']:.1f}",
            f"{a['megabytes']:,.0f} → {b['megabytes']:,.0f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2])))) if sys.argv[1:] else main()
