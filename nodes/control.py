"""A host's end of its link to the orchestrator."""

import pickle
from collections.abc import Callable
from typing import Any

from vicinal.nodes.protocol import REPORT, Command, Gone, Release, Report
from vicinal.transport.channel import Channel
from vicinal.transport.codec import encode

_PLAIN_RELEASE = Release()


class Control:
    def __init__(self, channel: Channel) -> None:
        self.gone: set[int] = set()
        self.on_gone: Callable[[int], None] = lambda host: None
        self.fileno = channel.fileno
        self._channel = channel

    def report(self, report: Report) -> None:
        self._channel.send(encode([REPORT, report]) if report else b"")

    def aside(self, kind: int, *body: Any) -> None:
        self._channel.send(encode([kind, list(body)]))

    def next_command(self) -> Command:
        while payload := self._channel.receive():
            command: Command = pickle.loads(payload)
            if not isinstance(command, Gone):
                return command
            self._note(command)
        return _PLAIN_RELEASE

    def attend(self, readable: bool) -> None:
        """While a command is being carried out, only a death or the end of the run can come."""
        for payload in self._channel.arrived(readable):
            command = pickle.loads(payload)
            if not isinstance(command, Gone):
                raise EOFError
            self._note(command)

    def _note(self, notice: Gone) -> None:
        self.gone.add(notice.host)
        self.on_gone(notice.host)
