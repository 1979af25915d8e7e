"""Measures what a round costs on a cluster, and prints the tables of docs/cluster.md.

It starts a Dask scheduler and two workers of one thread on loopback.
"""

import logging
import platform
import resource
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import psutil
from distributed import Client, LocalCluster

import vicinal
from vicinal.limits import size_text

REPEATS = 5
MEASURED_SIDE, MANY_HOSTS = 400, 32
ESTIMATED_SIDE, ESTIMATED_HOSTS = 10_000, 100


@dataclass
class Costs:
    """Seconds, or bytes."""

    launcher_bytes: float  # these four are per vertex
    launcher_start: float
    host_bytes: float
    host_start: float
    message: float
    barrier: float
    barrier_per_host: float
    cut_trunk: float
    cut_edge: float
    cut_edge_start: float


async def talk(node: vicinal.Node) -> None:
    while True:
        await node.exchange(node.id)


def round_seconds(net: vicinal.Network, rounds: int, clock: Any = time.perf_counter) -> float:
    net.step(1)
    times = []
    for _ in range(REPEATS):
        started = clock()
        net.step(rounds)
        times.append((clock() - started) / rounds)
    return statistics.median(times)


def peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def large_torus(client: Client) -> tuple[float, float, float, float, float]:
    """The first five of `Costs`."""
    n, before = MEASURED_SIDE**2, peak_bytes()
    started, working = time.perf_counter(), time.process_time()
    with vicinal.Network(f"torus:{MEASURED_SIDE}x{MEASURED_SIDE}", talk, cluster=client) as net:
        launcher = time.process_time() - working
        hosts = time.perf_counter() - started - launcher
        seconds = round_seconds(net, 1)
        host_bytes = psutil.Process(net.pid(0)).memory_info().rss
    own = n / 2
    return (
        (peak_bytes() - before) / n,
        launcher / n,
        host_bytes / own,
        hosts / own,
        seconds / own / 4,
    )


def cut_seconds(client: Client, links: str, degree: int, rounds: int) -> tuple[float, float]:
    """What a cut edge adds to a round, and to the launch.

    Two cliques are set against a bipartite graph of the same size and degree, all of which is cut.
    The difference is small, so they take turns, and each counts with its fastest.
    """
    side = degree + 1
    clique, crown = nx.complete_graph(side), nx.complete_bipartite_graph(side, side)
    crown.remove_edges_from((v, v + side) for v in range(side))
    with ExitStack() as stack:
        nets = [
            stack.enter_context(vicinal.Network(graph, talk, links=links, cluster=client))
            for graph in (nx.disjoint_union(clique, clique), crown)
        ]
        fastest = np.min([[round_seconds(net, rounds) for net in nets] for _ in range(8)], axis=0)
        measured = []
        for net, seconds in zip(nets, fastest, strict=True):
            host_of, topology = net.placement.host_of, net.topology
            cut = np.count_nonzero(host_of[topology.owners] != host_of[topology.indices]) / 2
            measured.append([seconds, net.stop().stats["launch_s"], cut])
    per_round, launch, cut = np.subtract(measured[1], measured[0])
    return per_round / cut, launch / cut


def measure(client: Client) -> Costs:
    with vicinal.Network(nx.empty_graph(2), talk, cluster=client) as net:
        barrier = round_seconds(net, 300)
    with vicinal.Network(nx.empty_graph(MANY_HOSTS), talk, mode="process", cluster=client) as net:
        per_host = round_seconds(net, 30, time.thread_time) / MANY_HOSTS
    torus = large_torus(client)
    trunk, _ = cut_seconds(client, "trunk", 98, 20)
    return Costs(*torus, barrier, per_host, trunk, *cut_seconds(client, "edge", 28, 10))


def print_costs(costs: Costs) -> None:
    def micro(seconds: float) -> str:
        return f"{float(f'{seconds * 1e6:.2g}'):,g} µs"

    print_table(
        ("cost", "paid by", "measured"),
        ("a message of one integer, with the program's turn", "its host", micro(costs.message)),
        ("a cut edge on a trunk, extra per round", "both its hosts", micro(costs.cut_trunk)),
        ("a cut edge with its own connection, the same", "both its hosts", micro(costs.cut_edge)),
        ("opening that connection, with TLS", "both its hosts", micro(costs.cut_edge_start)),
        ("a barrier of two hosts", "everyone", micro(costs.barrier)),
        ("a barrier, per host", "the launcher", micro(costs.barrier_per_host)),
        ("starting a vertex", "the launcher", micro(costs.launcher_start)),
        ("starting a vertex", "its host", micro(costs.host_start)),
        ("memory for a vertex of degree 4", "the launcher", f"{costs.launcher_bytes:,.0f} B"),
        ("memory for a vertex of degree 4", "its host", f"{costs.host_bytes:,.0f} B"),
    )


def print_estimate(costs: Costs) -> None:
    n = ESTIMATED_SIDE**2
    own, cut = n / ESTIMATED_HOSTS, 2 * ESTIMATED_SIDE  # a band of rows has two borders
    barrier = costs.barrier + ESTIMATED_HOSTS * costs.barrier_per_host
    print_table(
        ("part", "estimate"),
        (f"a round: {4 * own:,.0f} messages per host", f"{4 * own * costs.message:.1f} s"),
        (f"a round: {cut:,} cut edges per host", f"{cut * costs.cut_trunk * 1e3:.1f} ms"),
        ("a round: the barrier", f"{barrier * 1e3:.1f} ms"),
        ("starting, in the launcher", f"{n * costs.launcher_start:,.0f} s"),
        ("starting, in each host", f"{own * costs.host_start:,.0f} s"),
        ("memory of each host", size_text(int(own * costs.host_bytes))),
        ("memory of the launcher", size_text(int(n * costs.launcher_bytes))),
    )


def print_table(header: tuple[str, ...], *rows: tuple[str, ...]) -> None:
    for row in (header, ("---",) * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    addresses = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=logging.ERROR, **addresses
        ) as cluster,
        Client(cluster) as client,
    ):
        costs = measure(client)
    print(f"{psutil.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
    print_costs(costs)
    print_estimate(costs)


if __name__ == "__main__":
    main()
