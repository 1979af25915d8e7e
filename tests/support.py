"""What tests in several folders share."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent

PLACEMENTS = {
    "in-process": {"workers": 0},
    "edge": {"workers": 2, "links": "edge"},
    "trunk": {"workers": 3, "links": "trunk"},
    "process": {"mode": "process"},
}


async def flood_sum(node, rounds):
    x = node.id
    for _ in range(rounds):
        inbox = await node.exchange(x)
        x = (x + sum(inbox.values()) + 1) % 1000003
    return x


def checksum(results):
    return sum((label + 1) * x for label, x in results.items()) % 1000003


def cli(*arguments, **options):
    command = [sys.executable, "-P", "-m", "vicinal", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=150, **options)


def offered(error):
    """The options that a refusal shows, as keyword arguments."""
    lines = [line for line in str(error).splitlines() if line.startswith("  --")]
    typed = [shlex.split(line.strip().partition("   ")[0]) for line in lines]
    return [{option[2:].replace("-", "_"): value} for option, value in typed]


def survivors(processes, seconds=3):
    """Those of these processes or pids that still run after waiting at most so long for them."""
    deadline = time.monotonic() + seconds
    while (alive := [p for p in processes if _runs(p)]) and time.monotonic() < deadline:
        time.sleep(0.02)  # the end of a process that is not our child can only be polled for
    return alive


def _runs(process):
    try:
        process = psutil.Process(process) if isinstance(process, int) else process
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
