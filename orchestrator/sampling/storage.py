"""Where the draws go: memory, or a file on disk when they are many."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.limits import size_text

MAX_BYTES_IN_MEMORY = 256 * 2**20


def allocate_draws(chains: int, draws: int, n: int, out: Path | None) -> NDArray[np.int32]:
    """An array of chains × draws × vertices, in which one vertex's draw is contiguous.

    Signed and wide, so that users' arithmetic, such as `2 * samples - 1`, does not wrap around.
    """
    shape, size = (chains, draws, n), 4 * chains * draws * n
    if draws == 1 or size <= MAX_BYTES_IN_MEMORY:
        return np.empty(shape, np.int32, order="F")
    # Beside the run folder if there is one, since the temporary folder may itself be memory.
    parents = out.resolve().parents if out else [Path(tempfile.gettempdir())]
    folder = next(parent for parent in parents if parent.exists())
    needed, free = size * (2 if out else 1), shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{draws:,} draws of {chains:,} chains need {size_text(needed)} in {folder}, "
            f"and {size_text(free)} is free"
        )
    with tempfile.TemporaryFile(dir=folder) as file:  # the mapping outlives it
        return np.memmap(file, np.int32, "w+", shape=shape, order="F")
