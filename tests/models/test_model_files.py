import pytest

from vicinal import InputError, models
from vicinal.models.loading import load_model


@pytest.mark.parametrize(
    ("name", "text", "partition"),
    [
        ("formula.dimacs", "c two clauses\r\np cnf 4 2\r\n1 -2 3 0\r\n-1 2 4 0\r\n", 12),
        ("model.txt", "MARKOV\n2\n2 2\n1\n2 0 1\n4\n1 2 3 4\n", 10),
    ],
)
def test_a_model_is_known_by_its_first_lines(tmp_path, name, text, partition):
    (path := tmp_path / name).write_bytes(text.encode())
    assert models.exact(load_model(str(path))).partition == pytest.approx(partition)
    with pytest.raises(InputError, match="is a whole model; it takes no --model"):
        load_model(str(path), "hardcore")


def test_a_dimacs_graph_stays_a_graph(tmp_path):
    (path := tmp_path / "graph.dimacs").write_text("c cnf\np edge 2 1\ne 1 2\n")
    assert models.exact(load_model(str(path), "hardcore")).partition == pytest.approx(3)
