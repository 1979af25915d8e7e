"""COO and .qubo files against their energies, summed over every state."""

import itertools

import numpy as np
import pytest

from vicinal import InputError, models
from vicinal.models.loading import load_model

TERMS = [(0, 0, 2.0), (0, 1, 0.5), (1, 1, -1.0), (1, 2, -0.75)]
LINES = "".join(f"{i} {j} {bias}\n" for i, j, bias in TERMS)


def chances_of_1(values, beta):
    states = np.array(list(itertools.product(values, repeat=3)))
    energy = sum(bias * states[:, i] * (states[:, j] if i != j else 1) for i, j, bias in TERMS)
    weights = np.exp(-beta * energy)
    return weights @ (states == 1) / weights.sum()


@pytest.mark.parametrize("beta", [1, -0.5])
@pytest.mark.parametrize(
    ("top", "format", "values"),
    [
        ("# vartype=SPIN\n", None, (-1, 1)),
        ("# vartype=BINARY\n", None, (0, 1)),
        ("p qubo 0 3 2 2\n", None, (0, 1)),
        ("", "coo-spin", (-1, 1)),
    ],
)
def test_low_energy_is_likely(tmp_path, top, format, values, beta):
    (path := tmp_path / "model").write_text(top + LINES)
    spec = None if beta == 1 else f"ising:beta={beta}"
    for model in models.read_ising(path, beta, format), load_model(str(path), spec, format=format):
        marginals = models.exact(model).marginals
        assert [marginals[v][1] for v in range(3)] == pytest.approx(chances_of_1(values, beta))


def test_the_fields_cannot_be_dropped_unawares(tmp_path):
    (path := tmp_path / "model.coo").write_text("# vartype=SPIN\n" + LINES)
    with pytest.raises(InputError, match="own couplings and fields"):
        load_model(str(path), "ising:beta=weight")
    with pytest.raises(InputError, match="'weight'"):
        models.ising(path, "weight")


def test_a_file_of_logarithms_is_not_read_as_uai(tmp_path):
    (path := tmp_path / "model.LG").write_text("MARKOV 1 2 1 1 0 2 1.0 2.0")
    with pytest.raises(InputError, match="logarithms"):
        models.read_uai(path)
