"""Each vertex's IPv4 address, and the names that resolve to them."""

import re
import socket
from collections.abc import Sequence
from functools import cached_property
from typing import Any

ANY, LOCALHOST, BROADCAST = "0.0.0.0", "127.0.0.1", "255.255.255.255"

_FIRST = int.from_bytes(socket.inet_aton("127.1.0.1"))
_ALIASES = {"": ANY, "localhost": LOCALHOST, "<broadcast>": BROADCAST, "127.255.255.255": BROADCAST}
_HOST_NAME = re.compile(r"(?![\d.]+$)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)


def address_of(number: int) -> str:
    return socket.inet_ntoa((_FIRST + number).to_bytes(4))


def is_host_name(label: Any) -> bool:
    return isinstance(label, str) and bool(_HOST_NAME.fullmatch(label))


class Directory:
    """All the graph's labels. The vertices of a host share it."""

    def __init__(self, labels: Sequence[Any]) -> None:
        self._labels = labels

    def address(self, label: Any) -> str:
        try:
            if isinstance(self._labels, range):
                return address_of(self._labels.index(label))
            return address_of(self._numbers[label])
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{label!r} is not a vertex") from None

    def resolve(self, host: str | bytes) -> str:
        name = host.decode("idna") if isinstance(host, bytes) else host
        if not isinstance(name, str):
            raise TypeError(f"a host is a string, such as node.address(v), not {host!r}")
        folded = name.lower().removesuffix(".")
        if is_host_name(name) and not isinstance(self._labels, range) and name in self._numbers:
            return self.address(name)
        if folded in self._names:
            return self.address(self._names[folded])
        if folded in _ALIASES:
            return _ALIASES[folded]
        try:
            socket.inet_pton(socket.AF_INET, name)
        except OSError:
            problem = f"{name!r} is neither an IPv4 address nor the label of a vertex"
            raise socket.gaierror(socket.EAI_NONAME, problem) from None
        return name

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {label: number for number, label in enumerate(self._labels)}

    @cached_property
    def _names(self) -> dict[str, str]:
        labels: Sequence[Any] = () if isinstance(self._labels, range) else self._labels
        return {label.lower(): label for label in reversed(labels) if is_host_name(label)}
