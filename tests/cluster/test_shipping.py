"""The user's own modules reach workers that do not have their files."""

import importlib
import pickle
import sys

import program_styles
import pytest

from vicinal.orchestrator.deploy.pickling import ship

FILES = {
    "own/__init__.py": "from own import first, second",
    "own/first.py": "import own\nSTEP = 3\ndef run(x):\n    return own.second.grow(x)",
    "own/second.py": (
        "import dataclasses, functools, own\n"
        "@dataclasses.dataclass\n"
        "class Box:\n    value: int\n"
        "@functools.cache\n"
        "def fibonacci(n):\n    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)\n"
        "def grow(x):\n    return Box(fibonacci(x) + own.first.STEP).value"
    ),
}


def test_modules_that_import_each_other_go_by_value(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        function = importlib.import_module("own.first").run
        near, far = ship(function, "it"), ship(function, "it", remote=True)
    for name in ("own", "own.first", "own.second"):
        del sys.modules[name]
    assert pickle.loads(far)(80) == 23416728348467685 + 3
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(near)


def test_installed_packages_go_by_name():
    assert pickle.loads(ship(pytest.approx, "it", remote=True)) is pytest.approx


@pytest.mark.parametrize("seed", range(2))
def test_programs_of_every_style_give_the_same_on_a_cluster(dask, seed, tmp_path):
    # A module that the caller has never imported cannot be sent.
    names = [name for name in program_styles.STYLES if name != "late import"][seed::2]
    script = program_styles.write_program(tmp_path, seed, names)
    on_cluster = program_styles.result(script, cluster=dask.address)
    assert on_cluster == program_styles.result(script, mode="process")
