"""A real `dask scheduler` and `dask worker`s, each at an address of its own."""

import json
import subprocess
import sys
import time

import psutil
from distributed import Client
from support import survivors

# Only the client and the workers need it.
WITHOUT_VICINAL = """
import runpy, sys
sys.modules["vicinal"] = None
runpy.run_module("dask", run_name="__main__")
"""


def wait_until(condition, seconds=60):
    """Other processes' state can only be polled for."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def loopback(number):
    """Only Linux answers on all of 127.0.0.0/8."""
    return f"127.0.0.{number}" if sys.platform == "linux" else "127.0.0.1"


class Dask:
    def __init__(self, folder, cleanup, host="127.0.0.1"):
        self.processes = {}  # of the workers, by address
        self._folder = folder
        self._cleanup = cleanup
        self._file = folder / "scheduler.json"
        self._starting = {}
        self._start("scheduler", host, "--port", "0")

    def start_worker(self, host, *options, prefix=()):
        name = f"worker-{len(self._starting)}"
        options += ("--name", name, "--nthreads", "1", "--local-directory", self._folder)
        self._starting[name] = self._start("worker", host, *options, prefix=prefix)
        return self._starting[name]

    def ready(self):
        if not hasattr(self, "client"):
            wait_until(lambda: self._file.exists() and self._file.read_text().endswith("}"))
            self.address = json.loads(self._file.read_text())["address"]
            self.client = self._cleanup.enter_context(Client(self.address, set_as_default=False))
        living = sum(process.poll() is None for process in self._starting.values())
        wait_until(lambda: len(self.client.nthreads()) == living)
        names = self.client.run(lambda dask_worker: dask_worker.name)
        self.processes = {at: self._starting[names[at]] for at in sorted(names)}
        return self

    def run_processes(self):
        """Fork servers, supervisors and hosts."""
        family = [p for worker in self.processes.values() for p in _descendants(worker)]
        return [p for p in family if "vicinal.nodes.process.forkserver" in _command(p)]

    def _start(self, role, host, *options, prefix=()):
        dask = ["-c", WITHOUT_VICINAL] if role == "scheduler" else ["-m", "dask"]
        command = [*prefix, sys.executable, *dask, role, "--host", host, "--protocol", "tcp"]
        command += ["--no-dashboard", "--dashboard-address", f"{host}:0"]
        command += ["--scheduler-file", self._file, *options]
        with open(self._folder / "log", "a") as log:
            process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        self._cleanup.callback(_end, process)
        return process


def _end(process):
    family = _descendants(process)
    process.kill()
    process.wait()
    assert not survivors(family, 10)


def _descendants(process):
    return psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []


def _command(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""
