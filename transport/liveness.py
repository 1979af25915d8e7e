"""Tells a cut connection from a slow peer.

The peer's kernel acknowledges packets even while its process is busy or stopped, so only missing
acknowledgements count. TCP_USER_TIMEOUT would also end a connection whose peer has merely stopped
reading, so it serves only connections that never fill up.
"""

import socket
import sys
from typing import Any

MACHINE_SILENCE_S = 6
# Longer, so that a cut between machines is judged as a whole before its links fail one by one.
_LINK_SILENCE_S = 13
_LINK_RETRANSMISSIONS = 6  # the waits double from 0.2 s, which makes 12.6 s

_IDLE = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", 0)  # macOS


def watch_quiet(sock: Any) -> None:
    """Make a connection that carries next to nothing fail after `MACHINE_SILENCE_S` of silence."""
    _keep_alive(sock, MACHINE_SILENCE_S)
    if sys.platform == "linux":  # no probes are sent while data waits to be acknowledged
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, MACHINE_SILENCE_S * 1000)


def is_cut(sock: socket.socket) -> bool:
    """Whether what was sent stays unacknowledged. To be asked now and then while waiting.

    If nothing is on its way, the kernel is set to probe, and fails the connection by itself.
    """
    if not sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE):
        _keep_alive(sock, _LINK_SILENCE_S)
    if sys.platform != "linux":
        return False
    _state, _congestion, retransmissions = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 3)
    return retransmissions >= _LINK_RETRANSMISSIONS


def _keep_alive(sock: Any, seconds: int) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, _IDLE, 1)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, seconds - 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
