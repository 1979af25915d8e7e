import pytest

from vicinal.topologies.loading import load


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes, exactly as given, and returns the path."""

    def save(content, name="graph.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, name="graph.txt", **options: load(saved(content, name), **options)


@pytest.fixture(scope="session")
def edges():
    """A topology's edges as pairs of labels."""
    return lambda graph: [(graph.labels[u], graph.labels[v]) for u, v in graph.edges.tolist()]


@pytest.fixture(scope="session")
def rates():
    """A topology's delivery rates by (sender, receiver)."""

    def by_link(graph):
        slots = zip(graph.indices, graph.owners, graph.delivery, strict=True)
        return {(graph.labels[u], graph.labels[v]): rate for u, v, rate in slots}

    return by_link
