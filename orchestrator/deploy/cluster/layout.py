"""Which Dask worker gets which hosts, and which leave when some are cut off. It does no I/O."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from vicinal.errors import InputError
from vicinal.orchestrator.deploy.cluster.worker_info import WorkerInfo
from vicinal.orchestrator.deploy.placement import Placement, memory_needed, place
from vicinal.orchestrator.options import Options
from vicinal.topologies.graph import Topology

_MOST_AUTO_CUT_EDGES = 1000  # per host: each takes a TLS handshake of some milliseconds
_AGENT_FILES_PER_HOST = 3  # its connection, and both ends of a socket pair
_WORKER_FILES = 128  # for Dask itself
Pair = frozenset[str]


class Layout:
    """Consecutive hosts share a worker, since they hold neighbouring parts of the graph."""

    def __init__(self, placement: Placement, workers: Mapping[str, WorkerInfo]) -> None:
        self.placement = replace(placement, remote=True)
        self._workers = workers
        names, count = list(workers), placement.hosts
        bounds = np.cumsum([worker["threads"] for worker in workers.values()])
        middles = (np.arange(count) + 0.5) * bounds[-1] / count
        self.worker_of: list[str] = [names[at] for at in np.searchsorted(bounds, middles)]
        self.hosts: dict[str, list[int]] = {}  # of the workers that have any
        for host, name in enumerate(self.worker_of):
            self.hosts.setdefault(name, []).append(host)

    @cached_property
    def pairs(self) -> set[Pair]:
        """The workers that share edges."""
        of, peers = self.worker_of, self.placement.peers
        pairs = {Pair([name, of[peer]]) for host, name in enumerate(of) for peer in peers[host]}
        return {pair for pair in pairs if len(pair) == 2}

    @cached_property
    def sizes(self) -> dict[str, int]:
        vertices = self.placement.vertices
        return {name: sum(len(vertices[host]) for host in own) for name, own in self.hosts.items()}

    @cached_property
    def needs(self) -> dict[str, dict[str, int]]:
        placement, host_files = self.placement, self.placement.files_per_host
        needs = {}
        for name, own in self.hosts.items():
            slots = sum(len(placement.slots[host]) for host in own)
            needs[name] = {
                "hosts": placement.hosts,
                "host_files": host_files,
                "agent_files": _AGENT_FILES_PER_HOST * len(own) + len(self.hosts) + _WORKER_FILES,
                "memory": memory_needed(self.sizes[name], slots, len(own), placement.links),
            }
        return needs

    def most_cut_edges(self) -> int:
        """The most edges that lead from any one host to other workers."""
        host_of, topology = self.placement.host_of, self.placement.topology
        worker = np.unique(self.worker_of, return_inverse=True)[1]
        here, there = host_of[topology.owners], host_of[topology.indices]
        return int(np.bincount(here[worker[here] != worker[there]]).max(initial=0))

    def shortage(self) -> str | None:
        for name, needs in self.needs.items():
            needed = max(needs["host_files"], needs["agent_files"])
            if needed > (limit := self._workers[name]["open_files"]):
                other = "mode='task'" if self.placement.mode == "process" else "links='trunk'"
                return (
                    f"this run needs {needed:,} open files in one process on the Dask worker "
                    f"{name}, and the limit there is {limit:,}; raise it with "
                    f"`ulimit -n {needed}` before the worker starts, or use {other}"
                )
        return None


def lay_out(topology: Topology, options: Options, workers: Mapping[str, WorkerInfo]) -> Layout:
    threads = sum(worker["threads"] for worker in workers.values())
    layout = Layout(place(topology, options, cores=threads), workers)
    may_switch = (options.mode, options.links, layout.placement.links) == ("task", "auto", "edge")
    if may_switch and (layout.shortage() or layout.most_cut_edges() > _MOST_AUTO_CUT_EDGES):
        layout = Layout(replace(layout.placement, links="trunk"), workers)
    if shortage := layout.shortage():
        raise InputError(shortage)
    return layout


def casualties(
    cuts: Iterable[Pair], pairs: Iterable[Pair], sizes: Mapping[str, int]
) -> dict[str, list[str]]:
    """Machines whose loss leaves no cut, each with those that it was cut from.

    `pairs` are the machines that share edges, and `sizes` has the vertices of each living one.
    The first to go has the most cuts; then the fewest working connections; then fewest vertices.
    """
    living = {pair for pair in pairs if pair <= sizes.keys()}
    open_cuts = living.intersection(cuts)
    chosen = {}
    while open_cuts:
        cut, working = Counter(chain(*open_cuts)), Counter(chain(*living - open_cuts))
        name = max(cut, key=lambda name: (cut[name], -working[name], -sizes[name], name))
        chosen[name] = sorted(set(chain(*(pair for pair in open_cuts if name in pair))) - {name})
        living = {pair for pair in living if name not in pair}
        open_cuts &= living
    return chosen
