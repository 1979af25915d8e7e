"""Writes a file whole or not at all: half an edge list would read as a smaller graph."""

import uuid
from pathlib import Path

from vicinal.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(f".vicinal-{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
