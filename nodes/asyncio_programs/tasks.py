"""A vertex's asyncio tasks: in a fixed order, kept alive, and watched for errors nobody sees."""

import asyncio
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from vicinal.nodes.asyncio_programs.asyncio_internals import exception_of, is_unretrieved
from vicinal.nodes.host.tracebacks import format_stack

_MOST_SHOWN = 8
_SCOPES = (asyncio.Timeout, asyncio.TaskGroup)


class _Numbered:
    """Its hash is not its address, so a set of them has the same order in every process."""

    def __init__(self, number: int, *arguments: Any, **options: Any) -> None:
        self._hash = number
        super().__init__(*arguments, **options)

    def __hash__(self) -> int:
        return self._hash


class Task(_Numbered, asyncio.Task[Any]):
    pass


class Future(_Numbered, asyncio.Future[Any]):
    pass


class TaskList:
    """The collector, whose timing differs from run to run, never gets to free one of them."""

    def __init__(self) -> None:
        self.pending: dict[asyncio.Task[Any], None] = {}
        self.just_failed: list[Any] = []
        self._failed: list[Any] = []  # the program holds them, and may yet ask

    def add(self, task: asyncio.Task[Any]) -> None:
        if task not in self.pending:
            self.pending[task] = None
            task.add_done_callback(self._note_end)

    def watch(self, future: Any) -> None:
        """Its error counts like a task's."""
        future.watched_by_vertex = True
        future.add_done_callback(self._note_error)

    def is_watched(self, future: Any) -> bool:
        return isinstance(future, asyncio.Task) or hasattr(future, "watched_by_vertex")

    def abandoned(self) -> list[asyncio.Task[Any]]:
        """Those that have just failed, and that the program has no means left to ask."""
        # The new object shows what the count of references is for one that only this list holds.
        tasks, self.just_failed = [object(), *filter(is_unretrieved, self.just_failed)], []
        alone, *counts = map(sys.getrefcount, tasks)
        lost: list[Any] = []
        self._failed = list(filter(is_unretrieved, self._failed))
        for task, count in zip(tasks[1:], counts, strict=True):
            interrupted = not isinstance(exception_of(task), Exception)
            is_lost = count - _own_references(task) == alone or interrupted
            (lost if is_lost else self._failed).append(task)
        return lost

    def unretrieved(self) -> list[asyncio.Task[Any]]:
        return list(filter(is_unretrieved, self._failed + self.just_failed))

    def where(self) -> str:
        tasks = list(self.pending)
        lines = []
        for task in tasks[:_MOST_SHOWN]:
            stack = format_stack(traceback.StackSummary.extract(_frames(task.get_coro())))
            lines += [f"task {task.get_name()}:", stack] if stack else []
        if len(tasks) > _MOST_SHOWN:
            lines.append(f"and {len(tasks) - _MOST_SHOWN} more tasks")
        return "\n".join(lines)

    def _note_end(self, task: asyncio.Task[Any]) -> None:
        del self.pending[task]
        self._note_error(task)

    def _note_error(self, future: asyncio.Future[Any]) -> None:
        if not is_unretrieved(future):
            return
        if isinstance(exception_of(future), asyncio.CancelledError):  # as a cancelled `gather` has
            future.exception()
        else:
            self.just_failed.append(future)


def _own_references(task: Any) -> int:
    """Those from the timeouts and task groups that its own traceback keeps."""
    error, holders = exception_of(task), dict[int, Any]()
    for frame, _ in traceback.walk_tb(error.__traceback__ if error else None):
        scopes = (v for v in frame.f_locals.values() if isinstance(v, _SCOPES))
        holders |= {id(scope): scope for scope in scopes}
    return sum(value is task for scope in holders.values() for value in vars(scope).values())


def _frames(coroutine: Any) -> Iterator[tuple[Any, int]]:
    while frame := getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None):
        yield frame, frame.f_lineno
        coroutine = getattr(coroutine, "cr_await", None) or getattr(coroutine, "gi_yieldfrom", None)
