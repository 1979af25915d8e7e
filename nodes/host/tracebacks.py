"""Errors and stacks as a program's author needs them: without our frames, and with a hint."""

import traceback
from collections.abc import Iterable
from pathlib import Path

import trio

_NODES, _TRIO = Path(__file__).parents[1], Path(trio.__file__).parent
_PARTS = ("host", "faults", "process", "state", "external", "asyncio_programs")
_RUNTIME = {_NODES, *(_NODES / part for part in _PARTS)}
_EVENT_LOOP = Path(traceback.__file__).parent / "asyncio" / "events.py"

FORGOT_AWAIT = (
    "a call to exchange(), sleep() or listen() lacks its await: write `await node.exchange(...)`"
)
_ASYNCIO = (
    "programs run on trio, not asyncio: write `await trio.sleep(...)`, and so on; or run it as "
    "vicinal.on_asyncio(fn), which on the command line is asyncio:file.py:fn"
)
_HINTS = {
    "'coroutine'": FORGOT_AWAIT,
    "type coroutine": FORGOT_AWAIT,
    "no running event loop": _ASYNCIO,
    "'Node' object has no attribute 'address'": _ASYNCIO,
    "'Node' object has no attribute 'send'": _ASYNCIO,
    "'Node' object has no attribute 'recv'": _ASYNCIO,
    "no current event loop": _ASYNCIO,
    "unrecognized yield message": _ASYNCIO,
}


class Explained(Exception):
    """A failure that our traceback would say nothing about. Arguments: a line, and a paragraph."""


class NotRepeatable(Explained):
    """The result would depend on the placement or the machine, so it never counts as a crash."""


def explain(error: BaseException) -> tuple[str, str]:
    """What happened, in a line, and the traceback."""
    if isinstance(error, Explained):
        return error.args[0], error.args[1]
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = _programs_own(report.stack) or report.stack
    summary = "raised " + "".join(report.format_exception_only()).strip()
    for symptom, hint in _HINTS.items():
        if symptom in summary:
            summary += f" ({hint})"
            break
    return summary, "".join(report.format()).rstrip()


def format_stack(frames: Iterable[traceback.FrameSummary]) -> str:
    return "".join(traceback.format_list(_programs_own(frames))).rstrip()


def _programs_own(frames: Iterable[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    return [
        frame
        for frame in frames
        if (file := Path(frame.filename)).parent not in _RUNTIME
        and file != _EVENT_LOOP
        and not file.is_relative_to(_TRIO)
        and not frame.filename.startswith("<string>")
    ]
