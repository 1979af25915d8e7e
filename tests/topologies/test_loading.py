import gzip

import networkx as nx
import numpy as np
import pytest

from vicinal.errors import InputError
from vicinal.topologies import text
from vicinal.topologies.loading import load, topology


def test_any_class_of_graph_becomes_simple(edges):
    graph = load(nx.MultiDiGraph([("b", "a"), ("a", "b"), ("a", "b"), ("a", "a"), ("a", (1, "c"))]))
    assert edges(graph) == [("b", "a"), ("a", (1, "c"))]
    assert graph.notes[1:] == ["merged 2 repeated edges", "dropped 1 self-loop"]


def test_numpy_labels_become_plain():
    graph = load(nx.Graph([(np.int64(1), np.str_("a")), ("a", (np.int8(2), 3))]))
    assert repr(graph.labels) == "[1, 'a', (2, 3)]"


@pytest.mark.parametrize("label", [1.5, True, frozenset(), (1, None)])
def test_other_labels_are_refused(label):
    with pytest.raises(InputError, match="vertex label must be"):
        load(nx.Graph([(0, label)]))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (nx.Graph(), "no vertices"),
        ([(0, 1)], "a spec, a path or a networkx graph"),
        ("absent.csv", "cannot read absent.csv"),
        (".", "cannot read"),
        ("motes.xlsx", "save it as CSV"),
        (nx.Graph([(0, 1, {"delivery": 80})]), "from 0 to 1"),
    ],
)
def test_bad_sources_name_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        load(source)


def test_a_returned_graph_loads_back_whole(saved, rates):
    path = saved("from,to,pdr,band\n1,2,0.9,low\n2,1,0.4,low\n2,3,0.5,high\n3,3,1,low\n")
    for source, options in [(path, {}), ("disk:n=20,radius=60,side=99", {"radio": "log-distance"})]:
        direct, back = load(source, **options), load(topology(source, **options))
        for field in ("name", "notes", "attrs", "edge_attrs", "graph_attrs"):
            assert getattr(back, field) == getattr(direct, field)
        assert rates(back) == rates(direct)


def test_delivery_attributes_are_by_sender(rates):
    graph = nx.Graph([(0, 1, {"delivery": {0: 0.9, 1: 0.2}}), (1, 2, {"delivery": 0.5}), (2, 3)])
    expected = {(0, 1): 0.9, (1, 0): 0.2, (1, 2): 0.5, (2, 1): 0.5, (2, 3): 1, (3, 2): 1}
    assert rates(load(graph)) == expected


def test_a_radius_rejoins_a_copy():
    original = load("disk:n=30,radius=0.2")
    assert load(original, radius=2).edge_count == 30 * 29 // 2
    assert original.edge_count == load("disk:n=30,radius=0.2").edge_count
    assert original.notes == []


@pytest.mark.parametrize("radius", [-1, float("nan"), "7"])
def test_bad_radius(radius):
    with pytest.raises(InputError, match="radius must be"):
        load("disk:n=3,radius=1", radius=radius)


def test_gzip_is_unpacked_up_to_the_limit(read, edges, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1024)
    assert edges(read(gzip.compress(b"1 2\n" * 256), "fits.txt.gz")) == [(1, 2)]
    with pytest.raises(InputError, match="limit of 1 KiB"):
        read(gzip.compress(b"1 2\n" * 257), "bomb.txt.gz")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (gzip.compress(b"1 2\n" * 99)[:-9], "cut.txt.gz", "cannot read"),
        (b"1 2\n", "plain.txt.gz", "Not a gzipped file"),
        ("a b\nb é\n".encode("cp1252"), "old.txt", "line 2: not UTF-8"),
        ("a b\n".encode("utf-16"), "wide.txt", "save the file as UTF-8"),
    ],
    ids=["cut", "plain", "cp1252", "utf-16"],
)
def test_unreadable_bytes(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)
