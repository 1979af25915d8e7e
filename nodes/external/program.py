"""`external`: any executable as a vertex's program."""

import os
import shlex
import shutil
from collections.abc import Sequence
from typing import Any

from vicinal.errors import InputError
from vicinal.nodes.external.link import Broken, ExternalLink
from vicinal.nodes.external.requests import Requests
from vicinal.nodes.host.tracebacks import Explained
from vicinal.nodes.node import Node
from vicinal.transport.codec import Unsendable, encode

Word = str | os.PathLike[str]


def external(command: Word | Sequence[Word]) -> "External":
    """A program that runs `command` at its vertex, such as `external(["node", "flood.js"])`.

    No shell reads the command. docs/external.md describes what the executable must speak.
    """
    words = [command] if isinstance(command, str | os.PathLike) else command
    if not (isinstance(words, Sequence) and words and all(map(_is_word, words))):
        raise InputError(f"external takes a list of strings or paths, got {command!r}")
    executable, *arguments = (os.fspath(word) for word in words)
    if shutil.which(executable) is None:
        problem = "is not an executable file" if os.path.exists(executable) else "was not found"
        if os.path.isfile(executable) and os.sep not in executable:
            problem = f"is not on PATH; write './{executable}', or put its interpreter first"
        elif " " in executable and not os.path.exists(executable):
            problem += f"; give each word by itself, as in {executable.split()!r}"
        raise InputError(f"external: {executable!r} {problem}")
    return External([executable, *arguments])


class External:
    """An ordinary node program, which does what its child process asks."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.__name__ = shlex.join(command)

    def __repr__(self) -> str:
        return f"external({self.command!r})"

    def check_params(self, params: dict[str, Any], number_of: object) -> None:
        for name, value in params.items():
            try:
                encode(value)
            except Unsendable as error:
                raise InputError(f"{self!r} cannot be given the param {name}: {error}") from None

    async def __call__(self, node: Node, /, **params: Any) -> Any:
        try:
            link = ExternalLink(self.command)
        except OSError as error:
            raise self._failure(f"could not be started: {error.strerror}") from None
        node.on_crash(link.close)
        try:
            return await _serve(link, Requests(node, params))
        except Broken as broken:
            link.child.flush()
            raise self._failure(str(broken), list(link.child.stderr.last_lines)) from None
        finally:
            link.close()

    def _failure(self, what: str, stderr: Sequence[str] = ()) -> Explained:
        shown = "\n  ".join(["Its stderr:", *stderr]) if stderr else ""
        return Explained(f"`{self.__name__}` {what}", shown)


async def _serve(link: ExternalLink, requests: Requests) -> Any:
    while not requests.returned:
        reply = await requests.answer(await link.receive())
        try:
            link.send(reply)
        except Unsendable as error:
            raise Broken(f"cannot be given its attrs or reading: {error}") from None
    await link.let_finish()
    return requests.result


def _is_word(word: object) -> bool:
    return isinstance(word, str | os.PathLike) and "\0" not in str(word)
