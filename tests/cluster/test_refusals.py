"""A cluster that cannot be used is an InputError that says why."""

import socket
import sys
import threading
from types import SimpleNamespace

import pytest
from support import flood_sum

import vicinal
from vicinal.orchestrator.deploy.cluster import scheduler, worker_info


def refusal(cluster, program=flood_sum):
    before = set(threading.enumerate())
    with pytest.raises(vicinal.InputError) as error:
        vicinal.run("ring:4", program, params={"rounds": 1}, cluster=cluster)
    left = [thread.name for thread in set(threading.enumerate()) - before]
    assert not [name for name in left if name.startswith(("IO loop", "vicinal"))]
    return str(error.value)


def test_something_else_than_a_cluster():
    assert "got 8786" in refusal(8786)
    assert "'bogus://127.0.0.1:1'" in refusal("bogus://127.0.0.1:1")


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(scheduler, "_CONNECT_S", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at '{address}'" in refusal(address)


def test_a_missing_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, scheduler.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in refusal("tcp://127.0.0.1:1")


def test_a_worker_without_the_extra(dask, monkeypatch):
    monkeypatch.setattr(
        "vicinal.orchestrator.deploy.cluster.scheduler.survey", lambda: __import__("nil")
    )
    assert "its cluster extra (pip install '.[cluster]' in a clone)" in refusal(dask.client)


def test_another_version_on_a_worker(dask, monkeypatch):
    versions = worker_info._versions() | {"numpy": "1.0"}
    monkeypatch.setattr(worker_info, "_versions", lambda: versions)
    cluster = SimpleNamespace(scheduler_address=dask.address)
    assert "has numpy 2" in refusal(cluster)


def test_a_package_that_the_workers_lack(dask, tmp_path, monkeypatch):
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (installed / "only_here.py").write_text("async def program(node, rounds): pass\n")
    monkeypatch.syspath_prepend(installed)
    message = refusal(dask.client, "only_here:program")
    assert "on the Dask worker tcp://" in message and "No module named 'only_here'" in message
