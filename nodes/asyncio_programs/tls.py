"""Makes TLS send the same bytes for the same seed, so that its traces replay."""

import _ssl
import ctypes
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from vicinal.nodes.asyncio_programs.asyncio_internals import running_loop
from vicinal.nodes.asyncio_programs.loop import Loop

_Fill = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
_Status = ctypes.CFUNCTYPE(ctypes.c_int)


class _RandMethod(ctypes.Structure):
    _fields_ = [
        ("seed", ctypes.c_void_p),
        ("bytes", _Fill),
        ("cleanup", ctypes.c_void_p),
        ("add", ctypes.c_void_p),
        ("pseudorand", _Fill),
        ("status", _Status),
    ]


@_Fill
def _fill(buffer: int, size: int) -> int:
    loop = running_loop()
    draw = loop.entropy.stream("<tls>").randbytes if type(loop) is Loop else os.urandom
    ctypes.memmove(buffer, draw(size), size)
    return 1


_METHOD = _RandMethod(bytes=_fill, pseudorand=_fill, status=_Status(lambda: 1))
_openssl = ctypes.CDLL(getattr(_ssl, "__file__", None))  # the copy that `ssl` is linked with

CAN_SEED = hasattr(_openssl, "RAND_set_rand_method")


@contextmanager
def seeded_openssl() -> Iterator[None]:
    """Outside a vertex's loop, OpenSSL gets the system's randomness."""
    if not CAN_SEED:
        yield
        return
    _openssl.RAND_get_rand_method.restype = ctypes.c_void_p
    usual = ctypes.c_void_p(_openssl.RAND_get_rand_method())
    _openssl.RAND_set_rand_method(ctypes.byref(_METHOD))
    try:
        yield
    finally:
        _openssl.RAND_set_rand_method(usual)


def wrap_bio(loop: Loop, real: Any, context: ssl.SSLContext, *rest: Any, **options: Any) -> Any:
    """A session ticket holds the real time, and asyncio never resumes a session."""
    if context.protocol == ssl.PROTOCOL_TLS_SERVER:
        context.num_tickets = 0
        context.options |= ssl.OP_NO_TICKET
    return real(context, *rest, **options)
