"""The parent of one run's hosts on one machine. It runs no vertex, so it can always act.

It loads the program once, forks a host on request, signals and reaps it, and kills them all when
the launcher's end of its channel closes, for whatever reason. Each host leads a process group,
which takes the program's own children with it.
"""

import faulthandler
import gc
import os
import pickle
import resource
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from vicinal.nodes.brief import Brief
from vicinal.nodes.host import Site
from vicinal.nodes.marker import Markers
from vicinal.nodes.worker import WHERE_ARE_YOU, Worker
from vicinal.transport.channel import DescriptorChannel
from vicinal.transport.codec import decode, encode

_ANSWER_S = 0.5


class Supervisor:
    def __init__(self, channel: DescriptorChannel) -> None:
        self._channel = channel
        self._pids: dict[int, int] = {}

    def run(self) -> NoReturn:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
        try:
            self._channel.send(encode(os.getpid()))
            self._channel.send(encode(self._prepare(pickle.loads(self._channel.receive()))))
            while True:
                request, *arguments = decode(self._channel.receive())
                self._channel.send(encode(getattr(self, request)(*arguments)))
        except (EOFError, SystemExit):
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            self.signal(list(self._pids), signal.SIGKILL)
            for pid in self._pids.values():
                os.waitpid(pid, 0)
            os._exit(0)

    def spawn(self, hosts: list[int]) -> list[int] | str:
        """Fork these hosts, each on the control socket sent with the request."""
        descriptors = self._channel.take_descriptors(len(hosts))
        try:
            for host in hosts:
                self._markers.of(host).reset()
                # Until the pid is noted, being told to stop would leave the child behind.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
                if (pid := os.fork()) == 0:
                    self._become_host(host, descriptors)
                with suppress(OSError):
                    os.setpgid(pid, pid)
                self._pids[host] = pid
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
                os.close(descriptors.pop(0))
        except OSError as error:
            return f"could not start process {len(self._pids) + 1}: {error.strerror}"
        return [self._pids[host] for host in hosts]

    def signal(self, hosts: list[int], number: int) -> None:
        for host in hosts:
            with suppress(KeyError, ProcessLookupError, PermissionError):
                os.killpg(self._pids[host], number)

    def reap(self, hosts: list[int]) -> list[list[int]]:
        """Kill them if they live. For each: its exit code, and the vertex that was running."""
        self.signal(hosts, signal.SIGKILL)
        codes = [os.waitstatus_to_exitcode(os.waitpid(self._pids.pop(h), 0)[1]) for h in hosts]
        return [[code, self._markers.of(h).cells[0]] for h, code in zip(hosts, codes, strict=True)]

    def probe(self, hosts: list[int]) -> list[list[Any]]:
        """For each: the vertex that is running, and where the host says it is, if it answers."""
        markers = [self._markers.of(host) for host in hosts]
        for host in hosts:
            os.kill(self._pids[host], WHERE_ARE_YOU)
        deadline = time.monotonic() + _ANSWER_S
        while time.monotonic() < deadline and not all(marker.cells[1] for marker in markers):
            time.sleep(0.01)
        return [[marker.cells[0], marker.read_note()] for marker in markers]

    def _prepare(self, brief: Brief) -> str | None:
        self._brief = brief
        self._markers = Markers(brief.hosts)
        self._tls = brief.make_tls() if brief.make_tls else None
        with suppress(OSError):
            os.chdir(brief.cwd)
        sys.path[:] = brief.path
        os.environ.clear()
        os.environ.update(brief.environ)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < brief.open_files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (brief.open_files, hard))
        signal.signal(WHERE_ARE_YOU, signal.SIG_IGN)
        faulthandler.enable()
        try:
            self._job = pickle.loads(brief.job)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        gc.freeze()  # or the collector would touch, and so copy, every page that hosts share
        return None

    def _become_host(self, host: int, descriptors: list[int]) -> NoReturn:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            self._channel.close()
            for other in descriptors[1:]:
                os.close(other)
            os.set_inheritable(descriptors[0], False)
            np.random.seed()  # or numpy's global generator would draw the same in every host
            brief = self._brief
            measure = brief.instrument() if brief.instrument else lambda: None
            site = Site(self._markers.of(host), brief.interface, self._tls)
            Worker(self._job, socket.socket(fileno=descriptors[0]), site, measure).run()
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
