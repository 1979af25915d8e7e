import numpy as np
import pytest

from vicinal import InputError, models
from vicinal.models.uai import write_mar

PAIR = "MARKOV / 2 / 2 3 / 1 / 2 1 0 / 6 1 2 3 4 5 6"


@pytest.fixture
def write(tmp_path):
    def write(text, name="m.uai"):
        (tmp_path / name).write_bytes(text.replace(" / ", "\n").encode())
        return tmp_path / name

    return write


def marginals(path, evidence=None):
    return models.exact(models.read_uai(path, evidence)).marginals


@pytest.mark.parametrize(
    "text",
    [
        PAIR,
        "\ufeff" + PAIR.replace(" / ", "\r\n\r\n"),
        PAIR.replace(" / ", "\t").replace("MARKOV", "bayes"),
        "# a comment / " + PAIR.replace("5 6", "5.0 .6e1 # another"),
    ],
)
def test_the_last_variable_of_a_scope_runs_fastest(write, text):
    found = marginals(write(text))
    assert found[0] * 21 == pytest.approx([9, 12])
    assert found[1] * 21 == pytest.approx([3, 7, 11])


def test_variables_without_factors_are_uniform(write):
    found = marginals(write("MARKOV / 12 / " + "2 " * 12 + "/ 1 / 2 10 11 / 4 1 2 3 4"))
    assert [found[v][0] for v in range(12)] == pytest.approx([0.5] * 10 + [0.3, 0.4])


def test_factors_on_the_same_variables_multiply(write):
    path = write("MARKOV 2 2 2 / 5 / 2 0 1 2 1 0 1 0 1 0 0 / 4 1 2 3 4 4 5 6 7 8 2 1 2 2 3 1 1 10")
    truth = models.exact(models.read_uai(path))
    assert truth.law * truth.partition == pytest.approx([150, 420, 360, 640])


@pytest.mark.parametrize(
    ("text", "first"), [("1 1 0", 1 / 3), ("1 / 1 1 0", 1 / 3), ("0", 9 / 21), ("1 / 0", 9 / 21)]
)
def test_evidence_beside_the_model_is_used(write, text, first):
    write(text, "m.uai.evid")
    assert marginals(path := write(PAIR))[0][0] == pytest.approx(first)
    assert "m.uai.evid" in models.read_uai(path).notes[0]
    assert marginals(path, {1: 2})[0][0] == pytest.approx(5 / 11)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends too early"),
        ("p edge 3 1", "line 1: a UAI model starts with MARKOV"),
        ("MARKOV 3 2 2 2 1 / 3 0 1 2 / 4 1 1 1 1", "line 3: factor 0 needs 8 entries"),
        (PAIR.replace("2 1 0", "2 2 0"), "line 5: a variable of factor 0 .* from 0 to 1, got '2'"),
        (PAIR.replace("2 1 0", "2 1 1"), "variable 1 twice"),
        (PAIR.replace("6 1 2", "5 2"), "line 6: factor 0 needs 6 entries, but lists 5"),
        (PAIR[:-2], "lacks the table of factor 0"),
        (PAIR + " / 7", "line 7: unexpected '7'"),
        (PAIR.replace(" 4 ", " / 4,5 / "), "line 7: the table of factor 0 holds '4,5'"),
        (PAIR.replace(" 4 ", " -4 "), r"line 6: factor 0: entry \[1, 1\] is negative"),
        ("MARKOV 1 99999 0", "from 1 to 65536"),
        ("MARKOV 999999999999", "ends too early"),
        ("MARKOV 1 2 2 1 0 1 0 2 1 0 2 0 1", "multiply to zero"),
    ],
)
def test_bad_models(write, text, message):
    with pytest.raises(InputError, match=message):
        models.read_uai(write(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("2 1 0", "ends too early"),
        ("2 / 1 1 0 / 1 1 1", "line 3: unexpected"),
        ("2 1 0 1 1", "two values"),
        ("1 5 0", "no vertex 5"),
        ("1 0 2", "values 0 to 1, got 2"),
    ],
)
def test_bad_evidence(write, text, message):
    with pytest.raises(InputError, match=message):
        models.read_uai(write(PAIR), write(text, "e.evid"))


def test_marginals_are_written_as_the_competitions_do(tmp_path):
    write_mar(tmp_path / "m.MAR", 2, [np.array([0.25, 0.75]), np.array([1.0, 0, 0])])
    assert (tmp_path / "m.MAR").read_text() == "MAR\n2 2 0.25 0.75 3 1 0 0\n"
    assert [p.tolist() for p in models.read_mar(tmp_path / "m.MAR")] == [[0.25, 0.75], [1, 0, 0]]


def test_a_bayesian_network_with_two_parents_and_evidence(write):
    """The last variable of a scope is the child: here an `or`, which is seen to be true."""
    text = "BAYES 4 2 2 2 1 / 3 / 1 1 1 2 4 2 3 1 0 / 2 .9 .1 / 2 .5 .5 / 8 1 0 0 1 0 1 0 1"
    write("1 0 1", "m.uai.evid")
    found = marginals(write(text))
    assert [found[v][1] for v in range(3)] == pytest.approx([1, 0.1 / 0.55, 0.5 / 0.55])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MAR / 1 / 2 1 1 2 .2 .8", [[1], [0.2, 0.8]]),
        ("MAR / 1 2 .2 .8", [[0.2, 0.8]]),
        ("MAR / 1 / 1 2 .2 .8", [[0.2, 0.8]]),
        ("MAR / 1 1 1", [[1]]),
        ("MAR / 1 / 1 1 1", [[1]]),
        ("MAR / 1 2 .5 .5 / -BEGIN- / 1 2 .4 .6 / -BEGIN- / 1 2 .2 .8", [[0.2, 0.8]]),
        ("MAR / 1 / 1 2 .5 .5 / -BEGIN- / 1 / 1 2 .2 .8", [[0.2, 0.8]]),
    ],
)
def test_forms_of_marginals(write, text, expected):
    assert [p.tolist() for p in models.read_mar(write(text, "m.MAR"))] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("PR / -3.2", "starts with MAR"),
        ("MAR / 2 1 1 2 .5 .5 / -BEGIN- / 2 1 1 2 .5", "lacks the marginal of variable 1"),
        ("MAR / 2 1 1 2 .5 .5 / 7", "line 3: unexpected '7'"),
        ("MAR / 2 1 1 / 2 -.5 nan", "line 3: the marginal of variable 1 holds what is not"),
    ],
)
def test_bad_marginals(write, text, message):
    with pytest.raises(InputError, match=message):
        models.read_mar(write(text, "m.MAR"))
