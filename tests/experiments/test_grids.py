"""What a sweep runs, and the tables and plot that it writes."""

import csv
import json

import pytest
from matplotlib.image import imread
from support import cli

import vicinal
from vicinal.orchestrator.experiments.experiment import read_experiment


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_cell_is_the_run_that_its_row_describes(experiment):
    sweep = vicinal.sweep(
        experiment("""
        topology = ["path:4", "ring:5"]
        program = "flood"
        faults = [[], ["drop:p={loss}", "duplicate:p=0.5"]]
        rounds = [3, 6]
        seeds = [7, 42]
        params.repeats = [1, 3]
        variables.loss = 0.4
        plot = { x = "faults", y = ["sent", "dropped"], log_y = true }
        """)
    )
    assert len(sweep.rows) == sweep.ran == 32
    assert {row["faults"] for row in sweep.rows} == {"none", "drop:p=0.4; duplicate:p=0.5"}
    for row in sweep.rows:
        run = vicinal.run(
            row["topology"],
            "flood",
            faults=[] if row["faults"] == "none" else row["faults"].split("; "),
            params={"repeats": row["params.repeats"]},
            rounds=row["rounds_given"],
            seed=row["seed"],
            workers=0,
        )
        for name in ("rounds", "sent", "delivered", "dropped", "duplicated"):
            assert row[name] == run.stats[name]
        assert (row["returned"], row["unfinished"]) == (len(run.results), len(run.unfinished))
    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in sweep.rows]
    assert table(sweep.folder / "results.csv") == as_text
    assert imread(sweep.folder / "plot.png").std() > 0


@pytest.mark.parametrize(("x", "axis"), [("rounds", "rounds_given"), ("repeats", "params.repeats")])
def test_an_axis_goes_by_its_key_and_no_faults_by_none(experiment, x, axis):
    text = f"""
        topology = "path:4"
        program = "flood"
        faults = ["none", "drop:p=1"]
        rounds = [3, 6]
        params.repeats = [1, 3]
        plot.x = "{x}"
        """
    read = read_experiment(experiment(text))
    assert (read.plot["x"], read.settings["faults"]) == (axis, [[], "drop:p=1"])


def test_a_model_is_sampled_with_each_algorithm(experiment):
    sweep = vicinal.sweep(
        experiment(
            """
            topology = "ring:5"
            model = "hardcore:fugacity={fugacity}"
            algorithm = ["luby-glauber", "local-metropolis"]
            chains = 50
            rounds = 4
            seeds = [3]
            metrics = "own.py:density"
            variables.fugacity = [0.5, 2]
            """,
            own_py="def density(result): return result.samples.mean()",
        )
    )
    assert len(sweep.rows) == 4
    for row in sweep.rows:
        model = vicinal.models.hardcore("ring:5", row["fugacity"])
        result = vicinal.sample(model, row["algorithm"], chains=50, rounds=4, seed=3, workers=0)
        assert (row["density"], row["verdict"]) == (result.samples.mean(), "unchecked")


def test_a_model_is_sampled_in_blocks_and_as_tasks(experiment):
    text = (
        'topology = "ring:5"\nmodel = "hardcore"\nrounds = 4\nseeds = 1\nmode = ["block", "task"]'
    )
    metric = "def f(result): return {'ran': result.stats['mode'], 'sum': result.samples.sum()}"
    block, task = vicinal.sweep(experiment(f'{text}\nmetrics = "own.py:f"', own_py=metric)).rows
    assert (block["ran"], task["ran"], block["sum"]) == ("block", "task", task["sum"])


def test_intervals_are_students_across_the_seeds_that_gave_a_number(experiment):
    sweep = vicinal.sweep(
        experiment(
            'topology = "path:2"\nprogram = "flood"\nseeds = [1, 2, 6, 9]\nmetrics = "own.py:f"',
            own_py="""
            def f(run, cell):
                return {"x": float("nan") if cell["seed"] == 9 else run.seed, "seed": 5}
            """,
        )
    )
    summary = {row["metric"]: row for row in sweep.summary}
    half = 4.302653 * (7 / 3) ** 0.5  # t with 2 degrees of freedom; 1, 2 and 6 have variance 7
    assert [summary["x"][key] for key in ("runs", "mean", "low", "high")] == pytest.approx(
        [3, 3, 3 - half, 3 + half]
    )
    assert [(row["seed"], row["metrics.seed"]) for row in sweep.rows][1] == (2, 5)


def test_users_text_stays_text(experiment):
    sweep = vicinal.sweep(
        experiment(
            r"""
            topology = "links.csv"
            program = "flood"
            seeds = 1
            metrics = "own.py:f"
            params.source = ["=1+1", '$\é$']
            """,
            links_csv="from,to\n=1+1,$\\é$\n",
            own_py='def f(run): return {"@name": "-text", "$\\\\bad$": -1}',
        )
    )
    first, second = table(sweep.folder / "results.csv")
    assert (first["params.source"], second["params.source"]) == ("'=1+1", "$\\é$")
    assert (first["'@name"], first["$\\bad$"]) == ("'-text", "-1")


def test_a_failed_cell_is_recorded_and_the_rest_go_on(experiment, tmp_path):
    path = experiment(
        """
        topology = "path:2"
        program = "own.py:program"
        metrics = "own.py:f"
        seeds = 1
        params.trouble = ["node", "none", "metric", "list"]
        """,
        own_py="""
        async def program(node, trouble):
            assert trouble != "node", "out of cheese"
            return trouble

        def f(run):
            return {"x": {"none": 1, "list": [1]}[run.results[0]]}
        """,
    )
    done = cli("sweep", path, "--json", cwd="/")
    assert done.returncode == 1
    assert "3 of 4 cells failed" in done.stderr
    assert json.loads(done.stdout)["failed"] == 3
    folder = tmp_path / "study-results"
    rows = table(folder / "results.csv")
    assert [(row["status"], row["x"], row["error"].split(":")[0]) for row in rows] == [
        ("failed", "", "NodeFailed"),
        ("ok", "1", ""),
        ("failed", "", "KeyError"),
        ("failed", "", "Error"),
    ]
    assert "out of cheese" in (folder / "failures.txt").read_text()
    counts = [(r["runs"], r["failed"]) for r in table(folder / "summary.csv") if r["metric"] == "x"]
    assert counts == [("0", "1"), ("1", "0"), ("0", "1"), ("0", "1")]
    assert vicinal.sweep(path).ran == 0
    assert vicinal.sweep(path, retry_failed=True).ran == 3


def test_chains_that_cannot_mix_are_a_failed_cell(experiment):
    sweep = vicinal.sweep(experiment('topology = "ring:10"\nmodel = "coloring:q=3"\nseeds = 1'))
    assert [row["error"].split(":")[0] for row in sweep.failed] == ["NotMixed"]
    assert not (sweep.folder / "plot.png").exists()


def test_a_uai_file_and_its_evidence_are_found_beside_the_experiment(experiment, tmp_path):
    path = experiment(
        'model = "pair.uai"\nrounds = 2\nseeds = 1\nmetrics = "own.py:first"',
        pair_uai="MARKOV 2 2 2 1 2 0 1 4 1 2 2 1",
        own_py="def first(result): return result.samples[:, 0].mean()",
    )
    for value in (1, 0):
        (tmp_path / "pair.uai.evid").write_text(f"1 0 {value}")
        assert vicinal.sweep(path).rows[0]["first"] == value
