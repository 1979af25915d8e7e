"""Lost workers, dead hosts and dead clients."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from cluster.harness import loopback, wait_until
from support import flood_sum, survivors

import vicinal

ROUNDS = {"params": {"rounds": 6}, "seed": 1}


def agents(dask):
    names = dask.client.run(lambda: [thread.name for thread in threading.enumerate()])
    return [name for own in names.values() for name in own if name.startswith("vicinal")]


def tasks(dask):
    return dask.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def test_a_lost_worker_is_named_or_its_vertices_crash(dask):
    worker = dask.start_worker(loopback(4), "--no-nanny")
    [address] = [at for at, process in dask.ready().processes.items() if process is worker]
    own = [2 * list(dask.processes).index(address) + offset for offset in (0, 1)]
    options = {"cluster": dask.client, **ROUNDS}
    with (
        vicinal.Network("ring:6", flood_sum, **options) as strict,
        vicinal.Network("ring:6", flood_sum, mode="process", on_failure="continue", **options) as n,
    ):
        strict.step(2)
        n.step(2)
        hosts = [net.pid(vertex) for net in (strict, n) for vertex in own]
        worker.kill()
        worker.wait()
        assert not survivors(hosts, 10)
        with pytest.raises(vicinal.NodeFailed) as failure:
            strict.finish()
        n.step(1)
        n.restart(own[0])  # there is nowhere to do it
        run = n.finish()
    dask.ready()
    assert f"on {address} was lost with its Dask worker" in str(failure.value)
    assert f"vertices {own[0]}, {own[1]}" in str(failure.value)
    assert run.crashed == own
    assert sorted([*run.results, *own]) == list(range(6))


def test_a_host_that_dies_names_its_vertex_and_worker(dask):
    async def dies(node):
        await node.exchange()
        if node.id == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        await node.exchange()

    worker = list(dask.processes)[1]
    with pytest.raises(vicinal.NodeFailed, match=f"vertex 3 in round 1.*{worker}.*SIGKILL"):
        vicinal.run("ring:4", dies, cluster=dask.client)


def test_a_vertex_that_hangs_is_a_timeout_and_is_ended(dask):
    async def hangs(node):
        node.emit(pid=os.getpid())
        await node.exchange()
        while node.id == 1:
            pass

    with vicinal.Network("path:2", hangs, cluster=dask.client, round_timeout=3) as net:
        hosts = [values["pid"] for values in net.latest.values()]
        with pytest.raises(vicinal.RoundTimeout, match=r"(?s)vertex 1 in round 1.*in hangs"):
            net.finish()
    assert len(hosts) == 2 and not survivors(hosts, 0)


def test_nothing_outlives_a_killed_client(dask):
    script = (
        "import sys, vicinal\n"
        "async def spin(node):\n"
        "    print('spinning')\n"
        "    while True: pass\n"
        "vicinal.run('path:2', spin, cluster=sys.argv[1])\n"
    )
    with subprocess.Popen(
        [sys.executable, "-P", "-c", script, dask.address], stdout=subprocess.PIPE
    ) as client:
        try:
            assert all(b"spinning" in client.stdout.readline() for _ in range(2))
            processes = dask.run_processes()
            assert len(processes) >= 6 and agents(dask)
            wait_until(lambda: tasks(dask) == 2)
        finally:
            client.kill()
    assert not survivors(processes, 10)
    wait_until(lambda: not agents(dask) and not tasks(dask), 10)
