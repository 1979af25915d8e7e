"""An external program's process: starts it, relays what it prints, and leaves nothing running."""

import os
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress
from typing import IO

from vicinal.limits import allow_open_files

# Leads the program's process group, and kills it when the host's end of a pipe closes. So even a
# program that spins, and whatever it has started, goes when its host is killed.
_GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
_OPEN_FILES = 10_240  # the most that macOS grants; each child takes five
_CHUNK = 1 << 16
_KEPT_LINES, _KEPT_WIDTH = 30, 500


class OutputPipe:
    """One of the child's output pipes, passed on line by line as if its vertex had printed it."""

    def __init__(self, pipe: IO[bytes] | None, stream: str) -> None:
        assert pipe
        os.set_blocking(pipe.fileno(), False)
        self.pipe = pipe
        self.last_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._stream = stream
        self._unfinished = b""

    def relay(self) -> bool:
        """Pass on what has arrived. False once the pipe is closed."""
        try:
            data = os.read(self.pipe.fileno(), _CHUNK)
        except BlockingIOError:
            return True
        lines, newline, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if newline:
            self._print(lines)
        if len(self._unfinished) > _CHUNK:
            self.flush()
        return bool(data)

    def flush(self) -> None:
        if self._unfinished:
            self._print(self._unfinished)
            self._unfinished = b""

    def _print(self, lines: bytes) -> None:
        text = lines.decode(errors="replace")
        self.last_lines += (line[:_KEPT_WIDTH] for line in text.split("\n"))
        getattr(sys, self._stream).write(text + "\n")


class Child:
    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        allow_open_files(_OPEN_FILES)
        self._guard = subprocess.Popen(
            _GUARD,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | variables,
                process_group=self._guard.pid,
            )
        except BaseException:
            self._guard.communicate()
            raise
        self.stdout = OutputPipe(self._process.stdout, "stdout")
        self.stderr = OutputPipe(self._process.stderr, "stderr")

    @property
    def exit(self) -> str | None:
        """How the process ended, if it has."""
        code = self._process.poll()
        if code is None:
            return None
        if code >= 0:
            return f"exited with status {code}"
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"

    def flush(self) -> None:
        for printed in self.stdout, self.stderr:
            printed.relay()
            printed.flush()

    def kill(self) -> None:
        # The group's number cannot be reused until its leader is reaped, below.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._process.kill()  # it may have left the group
        self._guard.communicate()
        self._process.wait()
        self.stdout.pipe.close()
        self.stderr.pipe.close()
