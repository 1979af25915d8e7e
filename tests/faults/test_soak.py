import json
import subprocess
import sys

from support import ROOT


def test_a_short_soak():
    command = [sys.executable, ROOT / "benchmarks/soak.py", "--runs", "25"]
    tally = json.loads(subprocess.check_output(command))
    assert (tally["runs"], tally["processes_left"], tally["descriptors_left"]) == (25, 0, 0)
    assert tally["kills"] > 0
