"""The hidden folder in which a run's files are written, until it gets the run's name."""

import fcntl
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"\.vicinal-[0-9a-f]{32}")


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A new one, locked while it is in use. The kernel drops the lock of a run that is killed."""
    _remove_abandoned(parent)
    with ExitStack() as cleanup:
        while True:
            stage = parent / f".vicinal-{uuid.uuid4().hex}"
            stage.mkdir()
            cleanup.callback(shutil.rmtree, stage, ignore_errors=True)
            with suppress(OSError):  # where folders cannot be locked, none is ever removed
                cleanup.enter_context(_locked(stage, fcntl.LOCK_EX))
            if stage.exists():  # or else another run took it for abandoned before it was locked
                break
        yield stage


def _remove_abandoned(parent: Path) -> None:
    with suppress(OSError):
        for name in filter(_NAME.fullmatch, os.listdir(parent)):
            with suppress(OSError), _locked(parent / name, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(parent / name)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
