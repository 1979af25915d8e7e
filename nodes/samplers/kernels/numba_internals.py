"""The only use of numba's private parts: cheap helpers, and a cache that is safe to rely on.

`cache=True` looks at the kernel's own file alone, so it keeps old code after an edit to a helper.
It also raises, or runs broken code, when a file is damaged, and raises when one cannot be written.
numba has no public way to change that. pyproject.toml bounds the versions that this is tested on.
"""

import hashlib
import os
import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.serialize import dumps
from numba.extending import register_jitable

_CHECKSUM_BYTES = 32


def inlined(function: Any) -> Any:
    """Without reference counts, which cost more than the work in a loop over chains."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)


def c_function(function: Any, result: Any, arguments: Any) -> Any:
    """As `numba.cfunc` gives it, but not compiled yet, so that it can be given a cache."""
    return CFunc(function, (arguments, result), {}, {"error_model": "numpy"})


def use_cache(compiler: Any, function: Any, fingerprint: str) -> None:
    """Keep a function's machine code for as long as `fingerprint` stays the same."""
    with suppress(RuntimeError, OSError):  # no folder is writable, so every run compiles
        cache = FunctionCache(function)
        name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
        cache._cache_file = _CheckedFiles(Path(cache.cache_path), name, fingerprint)
        cache._impl.locator.ensure_cache_path = lambda: None  # `save` deals with the folder
        compiler._cache = cache


class _CheckedFiles:
    """A file for each kind of processor. One that is old or damaged counts as missing."""

    def __init__(self, folder: Path, name: str, fingerprint: str) -> None:
        self._folder, self._name, self._fingerprint = folder, name, fingerprint

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, data = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(data) if checksum == self._checksum(key, data) else None

    def save(self, key: Any, compiled: Any) -> None:
        data, temporary = dumps(compiled), self._folder / f"{uuid.uuid4().hex}.tmp"
        with suppress(OSError):
            try:
                temporary.write_bytes(self._checksum(key, data) + data)
                os.replace(temporary, self._path(key))
            finally:
                temporary.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        _, processor, _ = key
        tag = hashlib.sha256(repr(processor).encode()).hexdigest()[:12]
        return self._folder / f"{self._name}.{tag}.kernel"

    def _checksum(self, key: Any, data: bytes) -> bytes:
        return hashlib.sha256(f"{self._fingerprint} {key}".encode() + data).digest()
