"""The finished cells of a sweep folder, in SQLite, so that a kill at any moment loses none."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from vicinal.errors import Error, InputError

NAME = "cells.sqlite"
VERSION = 1

Record = dict[str, Any]  # "standard" and "metrics", or "error"


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, identity: str, seed: int) -> Record | None:
        query = "SELECT record FROM cells WHERE identity = ? AND seed = ?"
        found = self._database.execute(query, (identity, str(seed))).fetchone()
        return found and json.loads(found[0])

    def put(self, identity: str, seed: int, record: Record) -> None:
        row = identity, str(seed), json.dumps(record)  # a seed may not fit in 64 bits
        self._database.execute("REPLACE INTO cells VALUES (?, ?, ?)", row)


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Creates the folder if need be, and locks it against other sweeps."""
    file = folder / NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not file.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files than a sweep's; choose another folder")
    except OSError as error:
        raise InputError(f"cannot create {folder}: {error.strerror}") from None
    try:
        with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as database:
            _prepare(database, file)
            yield Journal(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise InputError(f"another sweep is writing to {folder}") from None
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise InputError(f"{file} is damaged ({error}); choose another folder") from None
        raise Error(f"cannot write {file}: {error}") from None


def _prepare(database: sqlite3.Connection, file: Path) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until the connection closes
    database.execute("BEGIN EXCLUSIVE")
    [version] = database.execute("PRAGMA user_version").fetchone()
    if version == 0:
        database.execute("CREATE TABLE cells (identity, seed, record, UNIQUE (identity, seed))")
        database.execute(f"PRAGMA user_version = {VERSION}")
    elif version != VERSION:
        raise InputError(f"{file} has format version {version}, and this Vicinal reads {VERSION}")
    database.execute("COMMIT")
