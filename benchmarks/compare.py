"""Runs Vicinal and its peers in turn, checks every result, and prints medians as a table.

docs/performance.md says how to set the peers up. Rows whose peer is missing are left out.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def ours(workload, **arguments):
    return output_of(sys.executable, HERE / "workloads.py", workload, json.dumps(arguments))


@cache
def flood_checksum(side, rounds):
    labels = x = np.arange(side * side).reshape(side, side)
    for _ in range(rounds):
        x = (x + sum(np.roll(x, by, axis) for by in (1, -1) for axis in (0, 1)) + 1) % 1000003
    return int(((labels + 1) * x % 1000003).sum() % 1000003)


def flooded(measure, side, rounds):
    def checked():
        result = measure()
        if result["checksum"] != flood_checksum(side, rounds):
            sys.exit(f"wrong checksum from {measure}: {result}")
        return result

    return checked


class Peers:
    def __init__(self, openmpi, python):
        self.openmpi, self.python = openmpi, python

    def floor(self, side, rounds):
        return partial(output_of, sys.executable, HERE / "peers/floor.py", 2 * side**2, rounds)

    def mpi(self, side, rounds):
        def measure():
            # Open MPI listens on every interface, so it gets a namespace with only loopback.
            isolated = [
                "unshare",
                "--map-root-user",
                "--net",
                "sh",
                "-c",
                'ip link set lo up && exec "$@"',
                "sh",
            ]
            tcp = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo"
            crowded = (
                "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
            )
            mpiexec = [self.openmpi / "bin/mpiexec", *f"{tcp} {crowded} -n {side**2}".split()]
            script = [self.openmpi / "bin/python", HERE / "peers/flood_mpi.py", side, rounds]
            return output_of(*isolated, *mpiexec, *script, time.time())

        return self.openmpi and flooded(measure, side, rounds)

    def simpy(self, side, rounds):
        script = partial(output_of, self.python, HERE / "peers/flood_simpy.py", side, rounds)
        return self.python and flooded(script, side, rounds)


@dataclass
class Row:
    work: str
    measure: Callable[[], dict]
    figures: tuple[str, ...] = ("rate",)
    peer_name: str = ""
    peer: Callable[[], dict] | None = None


def help_time():
    called = time.perf_counter()
    command = [Path(sys.executable).with_name("vicinal"), "--help"]
    subprocess.run(command, check=True, capture_output=True)
    return {"seconds": time.perf_counter() - called}


def rows(peers):
    def flood(work, side, rounds, peer_name, peer, **options):
        measure = flooded(partial(ours, "flood", side=side, rounds=rounds, **options), side, rounds)
        return Row(f"flood-sum, {work}", measure, ("rate",), peer_name, peer(side, rounds))

    def launch(side, *peer):
        measure = flooded(partial(ours, "launch", side=side), side, 10)
        return Row(f"launch of {side**2:,} processes", measure, ("launch_s", "megabytes"), *peer)

    yield flood("64 tasks, edge links", 8, 1000, "Open MPI", peers.mpi)
    yield flood("1,024 tasks, edge links", 32, 100, "one core's floor", peers.floor)
    yield flood("1,024 tasks, one worker", 32, 100, "one core's floor", peers.floor, workers=1)
    yield flood("64 processes", 8, 1000, "Open MPI", peers.mpi, mode="process")
    yield flood("1,024 tasks, trunk links", 32, 100, "SimPy", peers.simpy, links="trunk")
    yield flood("10,000 tasks, trunk links", 100, 10, "SimPy", peers.simpy, links="trunk")
    yield launch(8, "Open MPI", peers.mpi(8, 10))
    yield launch(16)
    yield launch(32)
    million = flooded(partial(ours, "whole", side=1000, rounds=10), 1000, 10)
    yield Row("torus:1000x1000, 10 rounds, call to result", million, ("seconds", "gigabytes"))
    yield Row("`vicinal --help`", help_time, ("seconds",))
    yield Row("warm `run`, 16 vertices", flooded(partial(ours, "warm"), 4, 20), ("seconds",))
    pytest_cost = partial(output_of, sys.executable, HERE / "pytest_cost.py")
    yield Row("warm pytest test, 16 vertices, 20 rounds", pytest_cost, ("median_test_ms",))


def shown(figure, results):
    value = statistics.median(result[figure] for result in results)
    if figure == "rate":
        scale, prefix = next(
            pair for pair in [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")] if value >= pair[0]
        )
        return f"{value / scale:.3g}{prefix}/s"
    units = {"megabytes": "MB each", "gigabytes": "GB", "median_test_ms": "ms", "rounds": "rounds"}
    return f"{value:,.{0 if value >= 20 else 2}f} {units.get(figure, 's')}"


def line(row, repeats):
    pairs = [(row.measure(), row.peer and row.peer()) for _ in range(repeats)]
    cells = [
        row.work,
        ", ".join(shown(figure, [a for a, _ in pairs]) for figure in row.figures),
        "",
        "",
    ]
    if row.peer:
        figure = row.figures[0]
        ratios = [a[figure] / b[figure] for a, b in pairs]
        cells[2] = f"{row.peer_name}: {shown(figure, [b for _, b in pairs])}"
        cells[3] = f"{statistics.median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"
    return "| " + " | ".join(cells) + " |"


def main(rows, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--openmpi", type=Path, help="an environment with Open MPI and mpi4py")
    parser.add_argument("--python", type=Path, help="a Python that has the peers' packages")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("only", nargs="*", help="run only rows whose name has one of these texts")
    given = parser.parse_args()
    print("| work | Vicinal | peer | ratio (range) |\n|---|---|---|---|")
    for row in rows(Peers(given.openmpi, given.python)):
        wanted = not given.only or any(text in row.work for text in given.only)
        if wanted and (row.peer or not row.peer_name):
            print(line(row, given.repeats), flush=True)


if __name__ == "__main__":
    main(rows, __doc__)
