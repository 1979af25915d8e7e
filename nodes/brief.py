"""What a launcher tells a supervisor before any host starts."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass

ALL_REAPED = b"all hosts are reaped"  # a supervisor's last word


@dataclass
class Brief:
    """The launcher's surroundings as they are now, and the work."""

    job: bytes
    hosts: int
    open_files: int
    cwd: str
    path: list[str]
    environ: dict[str, str]
    interface: str = "127.0.0.1"
    # Called in the supervisor, since a context cannot be pickled.
    make_tls: Callable[[], tuple[ssl.SSLContext, ssl.SSLContext]] | None = None
    # Called in each new host; gives a function that tells what it has measured so far.
    instrument: Callable[[], Callable[[], object]] | None = None
