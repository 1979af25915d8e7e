"""Compiling a kernel, and keeping it."""

import os
import pty
import subprocess
import sys

import pytest

TWO_KERNELS = """
from vicinal.nodes.samplers.kernels.jit import INT, kernel

@kernel(INT)
def one(x):
    return x

@kernel(INT)
def other(x):
    return -x
"""


def test_a_terminal_is_told_once_of_compiling_and_not_of_loading(tmp_path):
    (script := tmp_path / "kernels.py").write_text(TWO_KERNELS)
    screen, terminal = pty.openpty()
    try:
        for _ in range(2):
            subprocess.run([sys.executable, "-P", script], stderr=terminal, check=True)
        os.write(terminal, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
    assert shown.count(b"compiling") == 1


HELPER = """
from vicinal.nodes.samplers.kernels.jit import helper
from constants import STEP

@helper
def advance(x):
    return x + STEP
"""
CALLER = """
from vicinal.nodes.samplers.kernels.jit import INT, kernel
from helpers import advance

@kernel(INT)
def call(x):
    return advance(x)

print(call(10), "loaded" if call.stats.cache_hits else "compiled")
"""


@pytest.fixture
def call(tmp_path):
    """Runs a kernel in a new process, with its cache in tmp_path / "cache"."""
    for name, text in {"constants": "STEP = 1", "helpers": HELPER, "caller": CALLER}.items():
        (tmp_path / f"{name}.py").write_text(text)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-B", tmp_path / "caller.py"]
    return lambda: subprocess.check_output(command, env=environment, text=True).strip()


def test_the_cache_follows_edits_to_helpers_and_their_constants(call, tmp_path):
    """This also fails if numba changes the private parts that the cache is built on."""
    assert [call(), call()] == ["11 compiled", "11 loaded"]
    (tmp_path / "helpers.py").write_text(HELPER.replace("+", "-"))
    assert call() == "9 compiled"
    (tmp_path / "constants.py").write_text("STEP = 2")
    assert call() == "8 compiled"


def test_a_damaged_or_unwritable_cache_only_costs_time(call, tmp_path):
    call()
    [file] = (tmp_path / "cache").glob("*/*")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert [call(), call()] == ["11 compiled", "11 loaded"]
    file.unlink()
    file.mkdir()  # even root can neither read nor replace this
    assert call() == "11 compiled"
    assert list(file.parent.iterdir()) == [file]
