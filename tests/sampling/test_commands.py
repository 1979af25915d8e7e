import csv
import json

import numpy as np
import pytest
from sampling.laws import REFERENCE, reference
from support import cli

from vicinal import models


def test_the_main_job(tmp_path):
    graph = "disk:n=20,radius=0.3"
    options = ["--algorithm", "local-metropolis", "--mode", "process", "--out", tmp_path / "run"]
    done = cli("sample", graph, "--model", "coloring:q=32", *options)
    assert (done.returncode, done.stderr) == (0, "")
    rows = {line[:12].strip(): line[12:] for line in done.stdout.splitlines()}
    assert rows["placement"].startswith("20 processes")
    assert rows["verdict"].startswith("checked")
    assert {"graph", "seed", "rounds", "messages", "bytes", "coin flips", "time"} < rows.keys()
    assert str(tmp_path / "run") in rows["files"]
    samples = np.load(tmp_path / "run" / "samples.npy")
    u, v = models.coloring(graph, 32).topology.edges.T
    assert samples.shape == (1000, 20)
    assert (samples[:, u] != samples[:, v]).all()
    assert json.loads((tmp_path / "run" / "run.json").read_text())["seed"] == int(rows["seed"])


def test_check_compares_with_the_exact_law():
    arguments = ["sample", REFERENCE / "mixed.uai", "--evidence", "3=1", "--seed", 1, "--check"]
    right = json.loads(cli(*arguments, "--json").stdout)
    assert (right["verdict"], right["check"]["passed"]) == ("proved", True)
    assert right["marginals"]["3"] == [0, 1]
    early = cli(*arguments, "--rounds", 1, "--init", "0,0,0,1")
    assert early.returncode == 1
    assert "DIFFERS" in early.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("sample torus:40x40 --model coloring:q=4", 3, "too wide for elimination"),
        ("sample ring:10 --model potts:q=3,beta=-20 --max-rounds 65", 3, "after 65 rounds"),
        ("sample torus:16x16 --model ising:0.1 --chains 1000000000", 2, "TiB of memory"),
        ("sample complete:40 --model ising:0.3 --check", 2, "too wide for exact answers"),
        ("sample ring:4 --model ising:0.3 --init a,b", 2, "--init a,b"),
        ("exact ring:12 --model ising:0.3 --algorithm glauber", 2, "1,024"),
        ("mixing --model hardcore --n 8,x", 2, "--n takes whole numbers"),
    ],
)
def test_refusals(arguments, code, message):
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_exact(tmp_path):
    _, known = reference("hardcore-square")
    done = cli("exact", "ring:4", "--model", "hardcore:0.4", "--json", "--out", tmp_path / "e")
    facts = json.loads(done.stdout)
    assert facts["gibbs"] == pytest.approx(known["gibbs"])
    assert facts["partition"] == pytest.approx(1 + 4 * 0.4 + 2 * 0.4**2)
    assert facts["chains"]["hogwild"]["bias"] == pytest.approx(known["hogwild_bias"])
    for algorithm, rounds in known["mixing_time"].items():
        assert facts["chains"][algorithm]["mixing_time"] == rounds
    row = np.load(tmp_path / "e" / "glauber.npy")[0b1010]
    assert row == pytest.approx(known["after"]["glauber"]["1"])


def test_exact_gives_the_law_where_matrices_are_too_large():
    done = cli("exact", "path:12", "--model", "hardcore")
    assert "Z = 377," in done.stdout and "the limit for a transition matrix" in done.stdout


def test_a_formula_is_sampled_exactly_and_checked_beyond_enumeration(tmp_path):
    clauses = [f"{v} {-v - 1} {v + 2} 0" for v in range(1, 39)]
    (tmp_path / "f.cnf").write_text("\n".join(["p cnf 40 38", *clauses]))
    done = cli("sample", tmp_path / "f.cnf", "--evidence", "1=0", "--check", "--seed", 1)
    assert done.returncode == 0
    for text in ("no network ran", "exact: ", "1,000 are feasible", "agrees with the exact law"):
        assert text in done.stdout
    facts = json.loads(cli("exact", tmp_path / "f.cnf", "--json").stdout)
    assert facts["log_partition"] == pytest.approx(
        models.exact(models.read_cnf(tmp_path / "f.cnf")).log_partition
    )
    assert (facts["feasible_states"], len(facts["marginals"])) == (None, 40)


def test_mixing(tmp_path):
    sizes = ["--n", "8,12", "--degree", "2,4", "--algorithm", "local-metropolis"]
    done = cli("mixing", "--model", "coloring:q=4D", *sizes, "--out", tmp_path / "m")
    with open(tmp_path / "m" / "mixing.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["model"] for row in rows] == ["coloring:q=8", "coloring:q=16"] * 2
    printed = [line.split()[4] for line in done.stdout.splitlines()[1:5]]
    assert printed == [row["median"] for row in rows]
    assert (tmp_path / "m" / "mixing.png").read_bytes().startswith(b"\x89PNG")
