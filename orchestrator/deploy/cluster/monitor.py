"""A thread in the launcher that takes lost and cut-off machines out of the run."""

import math
import selectors
import socket
import threading
import time
from collections.abc import Mapping

from vicinal.orchestrator.deploy.cluster.layout import Pair, casualties
from vicinal.orchestrator.deploy.cluster.machine import Machine
from vicinal.orchestrator.deploy.cluster.protocol import BROKEN
from vicinal.transport.codec import decode

_TICK_S = 1.0
_SETTLE_S = 2.0  # connections are probed once a second, so one cut's alarms come this far apart


class Monitor:
    def __init__(self, machines: list[Machine], pairs: set[Pair], sizes: Mapping[str, int]) -> None:
        self._machines = {machine.name: machine for machine in machines}
        self._pairs = pairs
        self._sizes = sizes
        self._cuts: set[Pair] = set()
        self._judge_at = math.inf
        self._stopped, self._stopper = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="vicinal-watch", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        with self._stopped, self._stopper:
            self._stopper.send(b".")
            self._thread.join()

    def _run(self) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._stopped, selectors.EVENT_READ)
            for machine in self._machines.values():
                selector.register(machine.status_link, selectors.EVENT_READ, machine)
            while True:
                wait = min(self._judge_at - time.monotonic(), _TICK_S)
                for key, _ in selector.select(max(wait, 0)):
                    if key.data is None:
                        return
                    if not self._hear(key.data):
                        selector.unregister(key.fileobj)
                if time.monotonic() >= self._judge_at:
                    self._judge()
                for machine in self._machines.values():
                    machine.sever_cut_controls()

    def _hear(self, machine: Machine) -> bool:
        try:
            alarms = machine.status_link.arrived()
        except BROKEN as error:
            machine.lose_to(error)
            return False
        self._cuts.update(Pair([machine.name, decode(alarm)]) for alarm in alarms)
        self._judge_at = min(self._judge_at, time.monotonic() + _SETTLE_S)
        return True

    def _judge(self) -> None:
        self._judge_at = math.inf
        living = {name: size for name, size in self._sizes.items() if not self._machines[name].fate}
        for name, others in casualties(self._cuts, self._pairs, living).items():
            self._machines[name].lose(f"was cut off from {', '.join(others)}")
