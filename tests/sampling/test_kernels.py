"""Compiling a kernel, and keeping it."""

import os
import pty
import subprocess
import sys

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
