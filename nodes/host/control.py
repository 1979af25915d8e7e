"""A host's end of its link to the orchestrator."""

import pickle
from collections.abc import Callable
from typing import Any

from vicinal.nodes.protocol import REPORT, Command, Gone, Release, Report
from vicinal.transport.channel import Channel
from vicinal.transport.codec import encode

PLAIN_RELEASE = Release()


class Control:
    def __init__(self, channel: Channel) -> None:
        self.gone: set[int] = set()
        self.on_gone: Callable[[int], None] = lambda host: None
        self.fileno = channel.fileno
        self._channel = channel

    def report(self, report: Report) -> Command:
        """Gives the next command."""
        payload = self._channel.ask(encode([REPORT, report]) if report else b"")
        return self._command(payload) if payload else PLAIN_RELEASE

    def aside(self, kind: int, *body: Any) -> None:
        self._channel.send(encode([kind, list(body)]))

    def first_command(self) -> Command:
        return self._command(self._channel.receive())

    def attend(self, readable: bool) -> None:
        """While a command is being carried out, only a death or the end of the run can come."""
        for payload in self._channel.arrived(readable):
            command = pickle.loads(payload)
            if not isinstance(command, Gone):
                raise EOFError
            self._note(command)

    def _command(self, payload: bytes) -> Command:
        while payload:
            command: Command = pickle.loads(payload)
            if not isinstance(command, Gone):
                return command
            self._note(command)
            payload = self._channel.receive()
        return PLAIN_RELEASE

    def _note(self, notice: Gone) -> None:
        self.gone.add(notice.host)
        self.on_gone(notice.host)
