"""A cluster that cannot be used is an InputError that says why."""

import socket
import sys
from types import SimpleNamespace

import pytest
from support import flood_sum

import vicinal
from vicinal.orchestrator.cluster import scheduler, survey
from vicinal.orchestrator.cluster.layout import lay_out
from vicinal.orchestrator.options import Options
from vicinal.topologies.loading import load


def refusal(cluster, program=flood_sum):
    with pytest.raises(vicinal.InputError) as error:
        vicinal.run("ring:4", program, params={"rounds": 1}, cluster=cluster)
    return str(error.value)


def workers(*threads, open_files=20_000):
    return {f"w{at}": {"threads": own, "open_files": open_files} for at, own in enumerate(threads)}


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
    assert "pip install 'vicinal[cluster]'" in refusal("tcp://127.0.0.1:1")


def test_another_version_on_a_worker(dask, monkeypatch):
    versions = survey._versions() | {"numpy": "1.0"}
    monkeypatch.setattr(survey, "_versions", lambda: versions)
    cluster = SimpleNamespace(scheduler_address=dask.address)
    assert "has numpy 2" in refusal(cluster)


def test_a_package_that_the_workers_lack(dask, tmp_path, monkeypatch):
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (installed / "only_here.py").write_text("async def program(node, rounds): pass\n")
    monkeypatch.syspath_prepend(installed)
    message = refusal(dask.client, "only_here:program")
    assert "on the Dask worker tcp://" in message and "No module named 'only_here'" in message


def test_a_workers_file_limit():
    graph, few = load("torus:20x20"), workers(1, 1, open_files=256)
    assert lay_out(graph, Options(), few).placement.links == "trunk"
    with pytest.raises(vicinal.InputError, match=r"worker w0, and the limit there is 256"):
        lay_out(graph, Options(links="edge"), few)


def test_workers_get_hosts_by_their_threads():
    graph = load("ring:40")
    assert lay_out(graph, Options(), workers(1, 3)).hosts == {"w0": [0], "w1": [1, 2, 3]}
    assert lay_out(graph, Options(workers=2), workers(4, 4)).hosts == {"w0": [0], "w1": [1]}
