"""From a path to its text. Every reader of users' files starts here."""

import gzip
import os
import zlib
from pathlib import Path

from vicinal.errors import InputError
from vicinal.limits import size_text

MAX_FILE_BYTES = 256 * 2**20


def extension(path: str | os.PathLike[str]) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8 file, with or without a BOM, with `\\n` ending its lines."""
    return decode(read_bytes(path), path)


def decode(content: bytes, path: str | os.PathLike[str]) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a file, unpacked if its name ends in `.gz`."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(os.path.expanduser(path), "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than the limit of {size_text(MAX_FILE_BYTES)}")
    return content
