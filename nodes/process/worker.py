"""A host in a process of its own: its output, signals, garbage collector and exit."""

import gc
import io
import os
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn

import trio

from vicinal.nodes.host.control import Control
from vicinal.nodes.host.host import Host, Site
from vicinal.nodes.host.status_page import MOST_NOTE_TEXT
from vicinal.nodes.host.tasks import current_node
from vicinal.nodes.host.tracebacks import FORGOT_AWAIT, format_stack
from vicinal.nodes.protocol import FAILURE, MEASURED, OUTPUT, Job
from vicinal.transport.channel import Channel

WHERE_ARE_YOU = signal.SIGUSR1

_MOST_NAMED = 20
_LONGEST_LINE = 1 << 16


class _Output(io.TextIOBase):
    """Sends each line that a program prints to the orchestrator, with the vertex that wrote it."""

    encoding = "utf-8"

    def __init__(self, control: Control, site: Site, stream: str) -> None:
        self._site = site
        self._control = control
        self._stream = stream
        self.unfinished: dict[int | None, str] = {}

    def write(self, text: str) -> int:
        node = current_node.get()
        if node and not node._crew.is_live(node):
            return len(text)
        vertex = node.index if node else None
        lines, newline, rest = (self.unfinished.pop(vertex, "") + text).rpartition("\n")
        if newline:
            self._send(vertex, lines)
        if len(rest) > _LONGEST_LINE:
            self._send(vertex, rest)
        elif rest:
            self.unfinished[vertex] = rest
            self._site.due = True
        return len(text)

    def flush(self) -> None:
        while self.unfinished:
            self._send(*self.unfinished.popitem())

    @property
    def buffer(self) -> Any:
        return getattr(sys.__stderr__, "buffer", None)

    def fileno(self) -> int:
        return 2

    def writable(self) -> bool:
        return True

    def _send(self, vertex: int | None, text: str) -> None:
        with suppress(EOFError):
            self._control.aside(OUTPUT, vertex, self._stream, text)


def answer_probes() -> None:
    """Set once, before the forks, since setting a handler in each host copies many pages."""

    def answer(number: int, frame: FrameType | None) -> None:
        if Worker.current:
            Worker.current.say_where(frame)

    signal.signal(WHERE_ARE_YOU, answer)


class Worker:
    current: "Worker | None" = None

    def __init__(self, job: Job, sock: socket.socket, site: Site, measure: Callable[[], Any]):
        self._control = Control(Channel(sock))
        self._outputs = [_Output(self._control, site, stream) for stream in ("stdout", "stderr")]
        self._host = Host(job, self._control, site)
        self._site = site
        self._measure = measure
        self._starting = False
        site.before_report = self._before_report
        site.after_start = self._after_start
        site.before_death = self._send_measured
        site.leave = self._leave
        # A child of the program must not keep the link open: its closing is the news of a death.
        os.register_at_fork(after_in_child=sock.close)

    def run(self) -> NoReturn:
        sys.stdout, sys.stderr = self._outputs
        Worker.current = self
        self._show_warning, warnings.showwarning = warnings.showwarning, self._on_warning
        gc.disable()  # scanning a million new tasks over and over would double the launch
        try:
            trio.run(self._host.serve)
        except BaseException as error:
            with suppress(EOFError):
                text = traceback.format_exc()
                self._control.aside(FAILURE, None, f"its host raised {error!r}", text, False)
        self._leave()

    def _after_start(self) -> None:
        self._starting = self._site.due = True

    def _before_report(self) -> None:
        self._site.due = False
        for output in self._outputs:
            if output.unfinished:
                output.flush()
        if self._starting:  # every new task has now made its long-lived objects
            self._starting = False
            gc.freeze()
            gc.set_threshold(max(2000, 20 * len(self._host.crew.live)))
            gc.enable()

    def _send_measured(self) -> None:
        if measured := self._measure():
            with suppress(EOFError):
                self._control.aside(MEASURED, measured)

    def _leave(self) -> NoReturn:
        try:
            self._before_report()
            self._send_measured()
        finally:
            os._exit(0)

    def say_where(self, frame: FrameType | None) -> None:
        late = self._host.crew.late_for_barrier() if hasattr(self._host, "crew") else []
        stack = ""
        if late and late[0] is current_node.get():
            stack = format_stack(traceback.extract_stack(frame))
        elif late and late[0]._root:
            stack = format_stack(traceback.StackSummary.extract(late[0]._root.iter_await_frames()))
        text = stack.encode(errors="replace")[-MOST_NOTE_TEXT:].decode(errors="ignore")
        self._site.marker.write_note([[node._position for node in late[:_MOST_NAMED]], text])

    def _on_warning(self, *warning: Any, **more: Any) -> None:
        message, _, file, line, *_ = warning
        node = current_node.get()
        if node and str(message).startswith("coroutine 'Node."):
            where = f'  File "{file}", line {line}'
            self._control.aside(FAILURE, node.index, FORGOT_AWAIT, where, False)
        else:
            self._show_warning(*warning, **more)
