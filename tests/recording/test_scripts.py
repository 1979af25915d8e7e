"""A replay of a script's run starts none of the script's runs, and reports no false difference."""

import os
import runpy
import sys
from pathlib import Path

import pytest

import vicinal

START = """
import shutil, sys
import numpy as np
import vicinal

def go(out):
    return vicinal.run("ring:4", program, seed=1, workers=0, out=out, trace=True)

async def program(node):
    await node.exchange(repr(K))
"""
REPEATED = {
    "seeded": "np.random.seed(0)\nK = np.random.rand(4)\ngo('a')",
    "filled": "K = []\nfor i in range(3):\n    K.append(i)\ngo('a')",
    "tidy": "K = 1\nshutil.rmtree('a', ignore_errors=True)\ngo('a')",
}
UNCERTAIN = {
    "loop": "for K in (1, 2):\n    shutil.rmtree('a', ignore_errors=True)\n    go('a')",
    "loop of assignments": "for K, out in (1, 'a'), (2, 'b'):\n    run = go(out)",
    "assigned again": "K = 1\ngo('a')\nK = 2\ngo('b')",
    "changed later": "K = {}\ngo('a')\nK[1] = 2",
    "changed by a call": "K = [1]\nlist.append(K, 2)\ngo('a')",
    "global": "K = 1\ndef main():\n    global K\n    K = 2\n    go('a')\nmain()",
    "guarded": "K = 1\nif __name__ == '__main__':\n    K = 2\n    go('a')",
    "unseeded": "K = np.random.default_rng().random()\ngo('a')",
    "argument": "K = sys.argv[0]\ngo('a')",
}


def record(rest):
    Path("script.py").write_text(START + rest)
    runpy.run_path("script.py", run_name="__main__")
    return sorted(os.listdir())


@pytest.fixture(autouse=True)
def own_search_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.parametrize("rest", REPEATED.values(), ids=REPEATED)
def test_values_that_the_script_spells_out_are_found_again(rest):
    files = record(rest)
    assert vicinal.replay("a").identical
    assert sorted(os.listdir()) == files


@pytest.mark.parametrize("rest", UNCERTAIN.values(), ids=UNCERTAIN)
def test_other_values_are_asked_for(rest):
    files = record(rest)
    with pytest.raises(vicinal.InputError, match="--program"):
        vicinal.replay("a")
    assert sorted(os.listdir()) == files


def test_a_named_script_is_imported_whole_unless_that_starts_runs():
    files = record("K = [1]\nlist.append(K, 2)\ngo('a')\ngo('b')")
    with pytest.raises(vicinal.InputError, match="would start the runs of its script again"):
        vicinal.replay("a", "script.py:program")
    guarded = "K = [1]\nlist.append(K, 2)\nif __name__ == '__main__':\n    go('a')"
    Path("script.py").write_text(START + guarded)
    assert vicinal.replay("a", "script.py:program").identical
    assert sorted(os.listdir()) == files


def test_a_module_that_makes_runs_of_its_own_does_not_make_them_again():
    Path("script.py").write_text(START + "K = 1\ngo('own')")
    vicinal.run("ring:4", "script.py:program", workers=0, out="a")
    Path("own").rename("moved")
    assert vicinal.replay("a").identical and not Path("own").exists()


def test_a_script_that_replays_its_own_earlier_run():
    with pytest.raises(vicinal.InputError, match="uses K, which a script computes"):
        record("for K in (1, 2):\n    go(f'k{K}')\nvicinal.replay('k1')")


def test_a_value_that_the_caller_had_set_on_a_module_is_named(monkeypatch, tmp_path):
    source = "HOPS = 1\ndef hops(): return HOPS\nasync def program(node): return hops()"
    Path("tuned.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("tuned.HOPS", 3)
    vicinal.run("path:1", "tuned:program", workers=0, out="a")
    assert vicinal.replay("a").identical
    del sys.modules["tuned"]
    with pytest.raises(vicinal.InputError, match="uses HOPS"):
        vicinal.replay("a")


def test_a_computed_value_that_came_out_the_same_hides_no_difference():
    record("K = len('abc')\ngo('a')")
    Path("script.py").write_text(Path("script.py").read_text().replace("repr(K)", "K"))
    assert vicinal.replay("a").difference.what == "its message to 1"
