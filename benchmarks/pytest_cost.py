"""What the pytest plugin costs: at start-up, and for a 16-vertex, 20-round test after the first.

Usage: python benchmarks/pytest_cost.py [TESTS]. Prints one JSON line.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

SUITE = """
import pytest

async def largest(node):
    assert not hasattr(pytest, "visited"), "state came over from another test"
    best = node.id
    for _ in range(20):
        best = max([best, *(await node.exchange(best)).values()])
    pytest.visited = True
    return best

@pytest.mark.parametrize("repeat", range({tests}))
def test_largest(network, repeat):
    run = network.run("torus:4x4", largest)
    assert list(run.results.values()) == [15] * 16
"""
IMPORT = """
import time, pytest
started = time.perf_counter()
import vicinal.pytest_plugin
print(time.perf_counter() - started)
"""


def milliseconds_per_test(tests: int, folder: Path) -> list[float]:
    """Set-up, call and teardown, as pytest itself times them."""
    (folder / "test_cost.py").write_text(SUITE.format(tests=tests))
    command = [sys.executable, "-m", "pytest", "-q", "--junitxml=times.xml"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    cases = ElementTree.parse(folder / "times.xml").iter("testcase")
    return [1000 * float(case.attrib["time"]) for case in cases]


def main(tests: int = 41) -> None:
    with tempfile.TemporaryDirectory() as folder:
        first, *later = milliseconds_per_test(tests, Path(folder))
        import_s = float(subprocess.check_output([sys.executable, "-c", IMPORT], cwd=folder))
    figures = {
        "plugin_import_ms": 1000 * import_s,
        "first_test_ms": first,
        "median_test_ms": statistics.median(later),
        "slowest_test_ms": max(later),
    }
    print(json.dumps({"tests": tests} | {name: round(ms, 1) for name, ms in figures.items()}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
