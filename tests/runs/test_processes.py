"""The processes and sockets are real, admit no strangers, and are all gone afterwards."""

import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from support import checksum, flood_sum, survivors

import vicinal
from vicinal.orchestrator.rounds.fleet import Fleet

FLOOD = {"program": flood_sum, "params": {"rounds": 5}}


def tcp(pids, status):
    connections = [c for pid in set(pids) for c in psutil.Process(pid).net_connections("tcp")]
    return [c for c in connections if c.status == status]


@pytest.mark.parametrize(
    "options, processes, connections",
    [
        ({"mode": "process"}, 9, 18),
        ({"workers": 2}, 2, 18),
        ({"workers": 3, "links": "trunk"}, 3, 3),
    ],
)
def test_the_os_lists_the_processes_and_connections(options, processes, connections):
    with vicinal.Network("torus:3x3", **FLOOD, **options) as net:
        pids = {net.pid(v) for v in range(9)}
        ends = Counter(frozenset([c.laddr, c.raddr]) for c in tcp(pids, "ESTABLISHED"))
        assert len(pids - {os.getpid()}) == processes
        assert list(ends.values()) == [2] * connections
        assert {c.laddr.ip for c in tcp(pids, "LISTEN")} == {"127.0.0.1"}
        assert net.finish().stats["tcp_connections"] == connections
    assert not survivors(pids)


def test_strangers_neither_join_nor_block(mode, monkeypatch):
    """They call before the run's own links do, and are still there at every reconnection."""
    expected = vicinal.run("ring:4", **FLOOD).results
    on_report, strangers, callers = Fleet.on_report, [], ExitStack()

    def call_first(self, host, report):
        if "address" in report:
            for opening in [b""] * 40 + [b"GET / HTTP/1.1\r\n" * 9, b"\xff" * 4, bytes(56)]:
                strangers.append(callers.enter_context(socket.create_connection(report["address"])))
                strangers[-1].sendall(opening)
        on_report(self, host, report)

    monkeypatch.setattr(Fleet, "on_report", call_first)
    with callers:
        run = vicinal.run("ring:4", **FLOOD, mode=mode, faults=["reset:p=1"])
        assert run.results == expected
        for stranger in strangers:
            with pytest.raises(ConnectionResetError):
                stranger.recv(1)


def test_runs_at_once_do_not_clash():
    def run(mode):
        return checksum(
            vicinal.run("torus:3x3", flood_sum, params={"rounds": 50}, mode=mode).results
        )

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run, ["task", "process"] * 2)) == {run("task")}


def test_runs_leave_no_descriptors(placement):
    def run():
        vicinal.run("ring:4", **FLOOD, **placement)
        return psutil.Process().num_fds()

    first = run()
    assert max(run(), run()) <= first


SCRIPT = """
import subprocess, sys, vicinal
spin = sys.argv[2] == "spin"

async def program(node):
    if node.id == 0:
        subprocess.Popen(["sleep", "100"])
    await node.exchange()
    if spin:
        print("spinning")
    while spin:
        pass

with vicinal.Network("path:2", program, mode=sys.argv[1]) as net:
    input("parked\\n")
    net.finish()
input("finished\\n")
"""


def start_script(mode, what):
    command = [sys.executable, "-P", "-u", "-c", SCRIPT, mode, what]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    launcher = subprocess.Popen(command, text=True, bufsize=1, **pipes)
    assert launcher.stdout.readline() == "parked\n"
    family = psutil.Process(launcher.pid).children(recursive=True)
    assert len(family) >= 4
    launcher.stdin.write("\n")
    return launcher, family


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_a_launcher_that_is_interrupted_or_killed(mode, ending):
    launcher, family = start_script(mode, "spin")
    with launcher:
        assert "spinning" in launcher.stdout.readline()
        launcher.send_signal(ending)
        launcher.wait(20)
        assert not survivors(family)


def test_nothing_outlives_a_run_though_the_launcher_goes_on(mode):
    launcher, family = start_script(mode, "return")
    with launcher:
        assert launcher.stdout.readline() == "finished\n"
        assert not survivors(family)
        assert launcher.communicate("\n") == ("", "")


def under_file_limit(limit, call):
    script = f"""
import resource, sys, vicinal
resource.setrlimit(resource.RLIMIT_NOFILE, {limit})
async def program(node):
    await node.exchange(1)
    return sorted({{"networkx", "scipy", "matplotlib"}} & set(sys.modules))
try:
    run = {call}
    print(run.stats["links"], len(run.results), run.results[0])
except vicinal.InputError as error:
    print(error)
"""
    return subprocess.check_output([sys.executable, "-P", "-c", script], text=True, timeout=100)


@pytest.mark.parametrize(
    "limit, arguments, says",
    [
        ((256, 256), "'torus:7x8', program, mode='process'", "edge 56 []"),
        ((256, 256), "'torus:16x16', program, workers=2", "trunk 256 []"),
        ((256, 1024), "'torus:16x16', program, workers=2", "edge 256 []"),
        ((256, 256), "'torus:16x16', program, mode='process'", "raise it with `ulimit -n"),
    ],
)
def test_a_low_file_limit_is_met_or_named(limit, arguments, says):
    assert says in under_file_limit(limit, f"vicinal.run({arguments})")
