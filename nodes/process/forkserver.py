"""A clean process that has imported the runtime, and forks a supervisor for each run.

It never sees a program, so no state passes from one run to the next; and runs that follow one
another pay for Python's start and the imports once.
"""

import gc
import importlib
import os
import select
import signal
import socket

from vicinal.nodes.process.supervisor import GIVE_UP_LOADING, Supervisor
from vicinal.nodes.process.warmup import warm_up
from vicinal.transport.channel import DescriptorChannel

_NEEDED_LATER = ("cloudpickle", "numpy.ma")  # or each host would import them for itself


def main(descriptor: int, preload: list[str]) -> None:
    requests = DescriptorChannel(socket.socket(fileno=descriptor))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or trio would set a handler in every host
    _warm_up_while_wanted([*_NEEDED_LATER, *preload], requests)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # supervisors need no reaping
    try:
        while True:
            requests.receive()
            channel, stderr = requests.take_descriptors(2)
            if os.fork() == 0:
                requests.close()
                # What a program prints is relayed; what bypasses Python goes to stderr.
                os.dup2(stderr, 1)
                os.dup2(stderr, 2)
                os.close(stderr)
                Supervisor(DescriptorChannel(socket.socket(fileno=channel))).run()
            os.close(channel)
            os.close(stderr)
    except EOFError:
        # A supervisor that is stuck importing the program would not notice the launcher's death.
        os.killpg(0, GIVE_UP_LOADING)  # this process too


def _warm_up_while_wanted(modules: list[str], requests: DescriptorChannel) -> None:
    """Compiling kernels takes seconds, which must not outlast the launcher."""
    hangup = select.poll()
    hangup.register(requests, select.POLLHUP)
    signal.signal(signal.SIGALRM, lambda number, frame: hangup.poll(0) and os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
    for module in modules:
        importlib.import_module(module)
    warm_up()
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
