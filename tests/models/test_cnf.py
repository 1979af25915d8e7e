import pytest

from vicinal import InputError, models

FORMULA = "p cnf 4 2 / 1 -2 3 0 / -1 2 0"  # true in 5 of 8 ways, whatever variable 4 is


def read(text, folder):
    (folder / "f.cnf").write_bytes(text.replace(" / ", "\n").encode())
    return models.read_cnf(folder / "f.cnf")


@pytest.mark.parametrize(
    "text",
    [
        FORMULA,
        "\ufeffc a comment / " + FORMULA.replace(" / ", "\r\n\r\nc another\r\n").replace(" ", "\t"),
        "p cnf 4 2 / 1 -2 / 3 0 -1 / 2",
        FORMULA + " / % / 0 / ",
        "p  cnf 4 4 / 3 1 -2 1 0 / -1 2 0 / 4 -4 1 0 / +2 -1 0",
    ],
)
def test_forms_of_one_formula(text, tmp_path):
    truth = models.exact(read(text, tmp_path))
    assert truth.partition == pytest.approx(10)
    trues = {v: marginal[1] for v, marginal in truth.marginals.items()}
    assert trues == pytest.approx({1: 0.4, 2: 0.6, 3: 0.6, 4: 0.5})


def test_unit_clauses_propagate(tmp_path):
    folded = read("p cnf 3 3 / 1 0 / -1 -2 0 / -1 2 3 0", tmp_path).folded
    assert [own.support.tolist() for own in folded.weights] == [[1], [0], [1]]


def test_comments_that_model_counters_obey_are_pointed_out(tmp_path):
    assert "`c ind` lines" in read("c ind 1 2 0 / " + FORMULA, tmp_path).notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: a formula starts with `p cnf"),
        ("c x / p wcnf 3 1", "line 2: a formula starts with"),
        ("p cnf 0 0", "at least one variable"),
        ("p cnf 999999999999999 0", "of memory"),
        (FORMULA.replace("-1 2", "-1 5"), "line 3: a literal .* from -4 to 4, got '5'"),
        (FORMULA.replace("-1 2", "x1 2"), "line 3: .* got 'x1'"),
        (FORMULA.replace("3 0", "3"), "line 1: the header promises 2 clauses, but the file has 1"),
        (FORMULA + " / 0", "no feasible state: .*line 4, has an empty clause"),
        ("p cnf 1 2 / 1 0 / -1 0", "no feasible state: in f.cnf, the factors on vertex 1"),
    ],
)
def test_bad_formulas(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(text, tmp_path)
