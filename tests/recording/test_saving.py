"""A run that has ended is never lost, and a kill leaves nothing for long."""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import cli, flood_sum

import vicinal
from vicinal.plain import room_to_nest
from vicinal.transport.codec import encode

DEEP = """
async def deep(node):
    value = None
    for level in range(1000):
        value = [(value,), [value], {"k": value}][level % 3]
    node.emit(value=value)
    await node.exchange(value)
    return value
"""
SAVING = """
import sys
from vicinal.orchestrator.records.folder import publish

def write(stage):
    (stage / "half").write_text("of a run")
    print(stage.name, flush=True)
    sys.stdin.read()

publish("runs/theirs", {}, write)
"""


def limit_files(size):
    """Writes beyond it fail, as on a full disk. Python ignores the signal that comes with that."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    limit_files(size)
    try:
        yield
    finally:
        limit_files(before)


async def bulky(node, emitted=0, returned=0, fail=False):
    for _ in range(8):
        node.emit(filler=bytes(emitted))
        await node.exchange()
    assert not fail
    return bytes(returned)


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize("params", [{"returned": 50_000}, {"emitted": 50_000}], ids=str)
def test_the_error_of_a_full_disk_carries_the_run(params, trace):
    with files_of_at_most(40_000), pytest.raises(vicinal.NotSaved) as caught:
        vicinal.run("path:2", bulky, params=params, workers=0, out="a", trace=trace)
    assert str(caught.value) == "the run ended, but a could not be written: File too large"
    run, expected = caught.value.partial, vicinal.run("path:2", bulky, params=params, workers=0)
    assert (run.results, run.events, run.folder) == (expected.results, expected.events, None)
    assert os.listdir() == ["a"] * trace
    assert not trace or vicinal.read_trace("a").status == "running"


def test_a_full_disk_does_not_hide_the_runs_own_failure():
    params = {"emitted": 50_000, "fail": True}
    with files_of_at_most(40_000), pytest.raises(vicinal.NodeFailed, match="a could not") as caught:
        vicinal.run("path:2", bulky, params=params, workers=0, out="a")
    assert len(caught.value.partial.events) == 16


def test_samples_are_carried_too():
    model, options = vicinal.models.coloring("ring:4", q=8), {"chains": 9000, "rounds": 2}
    expected = vicinal.sample(model, seed=1, workers=0, **options)
    with files_of_at_most(40_000), pytest.raises(vicinal.NotSaved, match="but a could") as caught:
        vicinal.sample(model, seed=1, workers=0, out="a", **options)
    assert (caught.value.partial.samples == expected.samples).all()
    assert (caught.value.path, os.listdir()) == (Path("a"), [])


def test_the_command_prints_the_result_that_it_could_not_save():
    command = "run ring:4 leader-election --workers 0 --out a --json"
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = cli(*command.split(), preexec_fn=lambda: limit_files(100), env=environment)
    assert json.loads(done.stdout)["results"] == dict.fromkeys("0123", 3)
    assert done.returncode == 1
    assert done.stderr == "error: the run ended, but a could not be written: File too large\n"


def test_a_value_of_a_thousand_levels_is_stored_shown_and_replayed():
    Path("deep.py").write_text(DEEP)
    done = cli(*["run", "path:2", "deep.py:deep", "--workers=0", "--trace", "--out=a", "--json"])
    listed = cli("trace", "a", "--json")
    with room_to_nest():
        result = json.loads(done.stdout)["results"]["0"]
        assert json.loads(listed.stdout)["messages"][0]["value"] == result
    assert done.stdout.count('"k"') == 2 * 333
    run = vicinal.load_run("a")
    assert encode(run.results[0]) == encode(run.latest[0]["value"])
    assert "deep on path:2" in vicinal.report("a").read_text()
    assert vicinal.replay("a").identical
    with pytest.raises(vicinal.InvariantViolated):
        vicinal.run("path:2", "deep.py:deep", invariants=lambda latest: False, workers=0)


def test_the_staging_folder_of_a_killed_run_is_removed_but_not_that_of_a_living_one():
    def run(name):
        vicinal.run("path:2", flood_sum, params={"rounds": 1}, workers=0, out=f"runs/{name}")
        return set(os.listdir("runs"))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SAVING], **pipes) as other:
        stage = other.stdout.readline().strip()
        Path("runs/.vicinal-notes").mkdir()
        assert run("a") == {"a", stage, ".vicinal-notes"}
        other.send_signal(signal.SIGKILL)
    assert run("b") == {"a", "b", ".vicinal-notes"}
