"""Seconds to load an edge list for a run, beside `networkx.read_edgelist` on the same file.

python benchmarks/loading.py [--edges 1000000] [--repeats 3] [KIND ...]
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from vicinal.topologies.loading import load

# A row's form, and what networkx needs to read it as the same graph.
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "numbers": ("{} {}\n", {"nodetype": int}),
    "names": ("n{} n{}\n", {}),
    "commas": ("{},{}\n", {"nodetype": int, "delimiter": ","}),
    "networkx": ("{} {} {{}}\n", {"nodetype": int}),
    "weights": ("{} {} {:.4f}\n", {"nodetype": int, "data": [("weight", float)]}),
}


def timed(read: Callable[[], Any], count: Callable[[Any], int]) -> tuple[float, int]:
    gc.collect()
    started = time.perf_counter()
    graph = read()
    return time.perf_counter() - started, count(graph)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=", ".join(KINDS))
    parser.add_argument("--edges", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    given = parser.parse_args()

    rng, vertices = np.random.default_rng(0), given.edges // 5
    sources = rng.integers(vertices, size=given.edges)
    targets = (sources + rng.integers(1, vertices, size=given.edges)) % vertices
    weights = rng.uniform(1, 100, given.edges)
    print(f"{'rows':10}{'edges':>10}{'vicinal':>9}{'networkx':>10}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for kind in given.kinds:
            (form, options), path = KINDS[kind], Path(folder, f"{kind}.txt")
            path.write_text("".join(map(form.format, sources, targets, weights)))
            ours, theirs = [], []
            for _ in range(given.repeats):
                ours.append(timed(partial(load, path), lambda graph: graph.edge_count))
                theirs.append(timed(partial(nx.read_edgelist, path, **options), nx.Graph.size))
            (own, edges), (peer, peer_edges) = min(ours), min(theirs)
            assert edges == peer_edges
            print(f"{kind:10}{edges:>10,}{own:>9.2f}{peer:>10.2f}{peer / own:>7.1f}", flush=True)


if __name__ == "__main__":
    main()
