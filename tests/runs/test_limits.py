"""Runs fit themselves to a container's limits, and to a system with few ports."""

import subprocess
import sys

import pytest
from cluster.namespaces import few_ports, needs_namespaces

import vicinal
from vicinal import cgroups
from vicinal.limits import usable_cores
from vicinal.orchestrator.deploy.placement import place
from vicinal.orchestrator.options import Options
from vicinal.topologies.loading import load

MIB = 2**20
V2 = {
    "cgroup": "0::/pod/app",
    "mountinfo": "30 25 0:26 / HERE/v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate",
    "v2/pod/memory.max": 300 * MIB,
    "v2/pod/memory.current": 280 * MIB,
    "v2/pod/memory.stat": f"anon 1\nactive_file {10 * MIB}\ninactive_file {20 * MIB}",
    "v2/pod/cpu.max": "max 100000",
    "v2/pod/app/memory.max": "max",
    "v2/pod/app/cpu.max": "50000 100000",
}
V1 = {  # as Docker mounts it: the container's own group is the root
    "cgroup": "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n1:cpuset:/\n0::/",
    "mountinfo": "31 25 0:27 /docker/1 HERE/memory ro - cgroup cgroup rw,memory\n"
    "32 25 0:28 /docker/1 HERE/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
    "33 25 0:29 / /proc rw - proc proc rw",
    "memory/memory.limit_in_bytes": 300 * MIB,
    "memory/memory.usage_in_bytes": 280 * MIB,
    "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {30 * MIB}",
    "cpu/cpu.cfs_quota_us": 100000,
    "cpu/cpu.cfs_period_us": 100000,
}


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n".replace("HERE", str(tmp_path)))

    monkeypatch.setattr(cgroups, "_SELF", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64), raising=False)
    return enter


@pytest.mark.parametrize("files", [V1, V2], ids=["v1", "v2"])
def test_a_container_limits_workers_and_memory(container, files):
    container(files)
    assert place(load("torus:30x30"), Options()).hosts == 1
    with pytest.raises(vicinal.InputError, match="and 50 MiB is available"):
        vicinal.run("torus:30x30", "flood", mode="process")


@pytest.mark.parametrize(("quota", "cores"), [(None, 64), (-1, 64), (250000, 3)])
def test_a_quota_is_rounded_up_and_none_is_no_limit(container, quota, cores):
    container(V1 | {"cpu/cpu.cfs_quota_us": quota} if quota else {})
    assert usable_cores() == cores


def test_the_ports_of_macos_are_too_few_for_edge_links_on_20000_edges(monkeypatch):
    monkeypatch.setattr("vicinal.orchestrator.deploy.placement.ephemeral_ports", lambda: 16384)
    assert place(load("torus:100x100"), Options(workers=8)).links == "trunk"


FEW_PORTS = """
import os, pytest, socket, vicinal

def run(graph, **options):
    return vicinal.run(graph, "leader-election", **options)

assert run("torus:5x5", workers=2).stats["links"] == "edge"
assert run("torus:12x12", workers=2).stats["links"] == "trunk"
with pytest.raises(vicinal.InputError, match="288 TCP connections.*ports; use links='trunk'"):
    run("torus:12x12", workers=2, links="edge", out="a", trace=True)
with pytest.raises(vicinal.InputError, match="a port for each, and the system has 100"):
    run("torus:12x12", mode="process")
assert os.listdir() == []

taken = [socket.create_server(("127.0.0.1", port)) for port in range(50000, 50090)]
for workers in 0, 2:
    found = run("torus:5x5", workers=workers, out=str(workers), trace=True)
    assert (found.stats["links"], set(found.results.values())) == ("trunk", {24})
assert sorted(os.listdir()) == ["0", "2"]
"""


@needs_namespaces
def test_with_few_ports_auto_turns_to_trunks_and_edge_is_refused(tmp_path):
    with few_ports(100):  # in a new process, as this one's fork server is outside the namespace
        command = [sys.executable, "-c", FEW_PORTS]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stderr) == (0, "")
