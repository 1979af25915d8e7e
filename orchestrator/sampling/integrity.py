"""Finds damage in a sampling folder, and names the file that has it."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.models.tables import Floats
from vicinal.models.uai import read_mar
from vicinal.orchestrator.results.counters import TOTALS
from vicinal.topologies.text import MAX_FILE_BYTES

_ARRAYS = ("model.npz", "samples.npy", "init.npy", "coins.npy")  # the others check themselves
_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("model", "verdict", "reason"), str),
    **dict.fromkeys(("rounds", "thin", "seed"), int),
    "model_notes": list,
    "options": dict,
    "network": {"faults": list},
    "coins": {"flips": int, "passes": int},
    "stats": {
        **dict.fromkeys((*TOTALS, "workers", "tcp_connections"), int),
        **dict.fromkeys(("launch_s", "run_s"), int | float),
        **dict.fromkeys(("mode", "links"), str),
        **dict.fromkeys(("dropped_by", "faults"), dict),
    },
}


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    """numpy, zipfile and zlib raise errors of almost any class on damaged bytes."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, InputError) and " is damaged: " in str(error):
            raise
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise InputError(f"{file} is damaged: {cause}") from None


def checksums(folder: Path) -> dict[str, str | None]:
    """None for a file that is not there."""
    return {name: _checksum(folder / name) for name in _ARRAYS}


def require_unaltered(folder: Path, manifest: dict[str, Any]) -> None:
    for name in _ARRAYS if "checksums" in manifest else ():
        wanted = manifest["checksums"][name]
        with refusing_damage(folder / name):
            if (found := _checksum(folder / name)) != wanted:
                raise ValueError("it is not as the run wrote it" if found else "it is missing")


def require_fields(values: Any, fields: dict[str, Any] = _FIELDS) -> None:
    for name, kind in fields.items():
        if not isinstance(values.get(name), dict if isinstance(kind, dict) else kind):
            raise ValueError(f"{name!r} is missing, or of the wrong type")
        if isinstance(kind, dict):
            require_fields(values[name], kind)


def require_marginals(folder: Path, marginals: Iterable[Floats]) -> None:
    """Folders of release 0.1.0 have no checksums, but they hold their samples' frequencies."""
    file = folder / "marginals.MAR"
    if not file.exists() or file.stat().st_size > MAX_FILE_BYTES:
        return
    with refusing_damage(folder / "samples.npy"):
        for stored, found in zip(read_mar(file), marginals, strict=True):
            if not np.allclose(stored, found, rtol=1e-8, atol=0):
                raise ValueError(f"its values do not give the frequencies in {file.name}")


def _checksum(file: Path) -> str | None:
    if not file.exists():
        return None
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
