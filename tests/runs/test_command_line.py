import json
import signal
import subprocess
import sys

import pytest
from support import cli

PROGRAM = """
from neighbour import bonus

async def add(node, by, word=""):
    print("chatter")
    return sum((await node.exchange(node.id)).values()) + by + bonus, word

async def fail(node):
    raise ValueError("no good")

async def forever(node):
    print("running")
    while True:
        await node.exchange()
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "nodes.py").write_text(PROGRAM)
    (tmp_path / "neighbour.py").write_text("bonus = 100")
    return tmp_path


@pytest.mark.parametrize("program", ["nodes.py:add", "nodes:add"])
def test_json_is_alone_on_stdout(folder, program):
    options = "--param by=10 --param word=hi --seed 4 --fault drop:p=1,from=0 --json"
    done = cli("run", "path:3", program, *options.split(), cwd=folder)
    summary = json.loads(done.stdout)
    assert summary["results"] == {"0": [111, "hi"], "1": [112, "hi"], "2": [111, "hi"]}
    assert (summary["seed"], summary["stats"]["dropped"]) == (4, 1)
    assert "[2] chatter" in done.stderr


def test_the_summary_reads_as_text(folder):
    done = cli("run", "ring:4", "nodes.py:add", "--param", "by=0", "--mode", "process", cwd=folder)
    for part in ("4 vertices, 4 edges", "4 processes, 4 TCP connections", "8 sent, 8 delivered"):
        assert part in done.stdout


@pytest.mark.parametrize(
    "arguments, code, says",
    [
        ("ring:4 nodes.py:fail", 1, "vertex 0 in round 0: raised ValueError: no good"),
        ("ring:x nodes.py:fail", 2, "ring:x"),
        ("ring:4 nodes.py:ad", 2, "did you mean 'add'"),
        ("ring:4 nodes.py:add", 2, "missing a required argument: 'by'"),
        ("ring:4 nodes.py:fail --fault dorp:p=1", 2, "did you mean 'drop'"),
    ],
)
def test_exit_codes(folder, arguments, code, says):
    done = cli("run", *arguments.split(), cwd=folder)
    assert (done.returncode, done.stdout) == (code, "")
    assert says in done.stderr
    assert "vicinal/" not in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_exits_with_130_and_leaves_no_folder(folder, ending):
    command = [sys.executable, "-m", "vicinal", "run", "path:1", "nodes.py:forever", "--out", "out"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        assert "running" in process.stderr.readline()
        process.send_signal(ending)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not (folder / "out").exists()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "vicinal", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "trio", "networkx", "rich"}
    assert "sample" in done.stdout


def test_a_shared_variable_is_allowed_by_an_option_or_an_experiment(tmp_path):
    (tmp_path / "p.py").write_text("A = (k for k in [7] * 9)\nasync def p(node):\n  return next(A)")
    command = "run", "ring:3", "p:p", "--workers", 1, "--json"
    refused = cli(*command, cwd=tmp_path)
    assert refused.returncode == 2 and "--allow-shared" in refused.stderr
    allowed = cli(*command, "--allow-shared", "A", cwd=tmp_path)
    assert set(json.loads(allowed.stdout)["results"].values()) == {7}
    settings = 'topology="ring:3"\nprogram="p:p"\nworkers=1\nseeds=1\nallow_shared=["A"]'
    (tmp_path / "e.toml").write_text(settings)
    assert cli("sweep", "e.toml", cwd=tmp_path).returncode == 0
