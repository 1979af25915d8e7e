"""Decides which host gets which vertices, and which kind of links joins them."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.limits import allow_open_files, require_memory
from vicinal.orchestrator.deploy.partition import partition
from vicinal.orchestrator.options import Options
from vicinal.topologies.graph import Topology
from vicinal.transport.channel import MOST_DESCRIPTORS
from vicinal.transport.switchboard import SPARE_DESCRIPTORS

MOST_AUTO_EDGES = 20_000

_SPARE_FILES = 32  # for trio, the control link and the program's own files
_BYTES_PER_VERTEX, _BYTES_PER_SLOT, _BYTES_PER_SOCKET, _BYTES_PER_PROCESS = 3000, 250, 5000, 3 << 20
# A vertex costs as much time in a round as this many of its slots.
_VERTEX_WEIGHT = {"edge": 1, "trunk": 8}


@dataclass
class Placement:
    topology: Topology
    mode: str
    links: str
    in_process: bool
    host_of: NDArray[np.int32]
    remote: bool = False  # on a cluster, whose machines lack the user's files

    @cached_property
    def hosts(self) -> int:
        return int(self.host_of.max()) + 1

    @cached_property
    def vertices(self) -> list[NDArray[Any]]:
        """Each host's vertices, ascending."""
        return _grouped(self.host_of, self.hosts)

    @cached_property
    def slots(self) -> list[NDArray[Any]]:
        """Each host's slots, ascending."""
        return _grouped(self.host_of[self.topology.owners], self.hosts)

    @cached_property
    def peers(self) -> list[list[int]]:
        """For each host, the hosts that it has a connection to."""
        neighbors = self.host_of[self.topology.indices]
        adjacent = [np.unique(neighbors[slots]).tolist() for slots in self.slots]
        if self.links == "edge":
            return adjacent
        return [[peer for peer in peers if peer != host] for host, peers in enumerate(adjacent)]

    @property
    def connections(self) -> int:
        return self.topology.edge_count if self.links == "edge" else sum(map(len, self.peers)) // 2

    @property
    def files_per_host(self) -> int:
        ends = self.slots if self.links == "edge" else self.peers
        return max(map(len, ends)) + SPARE_DESCRIPTORS + _SPARE_FILES

    @property
    def open_files(self) -> int:
        """The most that any one process needs, the launcher included."""
        own = self.files_per_host if self.in_process else self.hosts + MOST_DESCRIPTORS
        return max(self.files_per_host, len(os.listdir("/dev/fd")) + own + _SPARE_FILES)


def place(topology: Topology, options: Options, cores: int | None = None) -> Placement:
    """`cores` is a cluster's; without it, the run must fit this machine's memory and limits."""
    local, n = cores is None, topology.n
    links, hosts = options.links, n
    if options.mode == "task":
        by_size = min(cores or _usable_cores(), max(2, n // 16)) if local else cores or 1
        hosts = min(n, max(by_size if options.workers is None else options.workers, 1))
    if links == "auto":
        few = options.mode == "process" or topology.edge_count <= MOST_AUTO_EDGES
        links = "edge" if few else "trunk"
    if local:
        what = f"running {n:,} vertices and {topology.edge_count:,} edges in {hosts:,} processes"
        require_memory(what, memory_needed(n, len(topology.indices), hosts, links))
    host_of = partition(topology, hosts, _VERTEX_WEIGHT[links])
    placement = Placement(topology, options.mode, links, options.workers == 0, host_of)
    needed = placement.open_files
    if allow_open_files(needed) < needed and options.links == "auto" and options.mode == "task":
        placement = replace(placement, links="trunk")
        needed = placement.open_files
    if (allowed := allow_open_files(needed)) < needed:  # what this process may, its hosts may too
        other = "mode='task'" if options.mode == "process" else "links='trunk'"
        raise InputError(
            f"this run needs {needed:,} open files in one process, and the limit is "
            f"{allowed:,}; raise it with "
            f"`ulimit -n {needed}`, or use {other}"
        )
    return placement


def _usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)  # not on macOS
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def memory_needed(vertices: int, slots: int, hosts: int, links: str) -> int:
    per_slot = _BYTES_PER_SLOT + _BYTES_PER_SOCKET * (links == "edge")
    return vertices * _BYTES_PER_VERTEX + slots * per_slot + hosts * _BYTES_PER_PROCESS


def _grouped(keys: NDArray[Any], count: int) -> list[NDArray[Any]]:
    ends = np.cumsum(np.bincount(keys, minlength=count))
    return np.split(np.argsort(keys, kind="stable"), ends[:-1])
