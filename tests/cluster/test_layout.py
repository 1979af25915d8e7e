"""Which worker gets which hosts, and which kind of link."""

import pytest

import vicinal
from vicinal.orchestrator.deploy.cluster.layout import lay_out
from vicinal.orchestrator.options import Options
from vicinal.topologies.loading import load


def workers(*threads, open_files=20_000):
    return {f"w{at}": {"threads": own, "open_files": open_files} for at, own in enumerate(threads)}


def test_a_workers_file_limit():
    graph, few = load("torus:20x20"), workers(1, 1, open_files=256)
    assert lay_out(graph, Options(), few).placement.links == "trunk"
    with pytest.raises(vicinal.InputError, match=r"worker w0, and the limit there is 256"):
        lay_out(graph, Options(links="edge"), few)


def test_auto_takes_trunks_when_many_edges_would_need_tls():
    def links(spec, *threads):
        return lay_out(load(spec), Options(), workers(*threads)).placement.links

    assert links("complete:80", 1, 1) == "trunk"
    assert links("complete:80", 2) == links("torus:40x40", 1, 1) == "edge"


def test_workers_get_hosts_by_their_threads():
    graph = load("ring:40")
    assert lay_out(graph, Options(), workers(1, 3)).hosts == {"w0": [0], "w1": [1, 2, 3]}
    assert lay_out(graph, Options(workers=2), workers(4, 4)).hosts == {"w0": [0], "w1": [1]}
