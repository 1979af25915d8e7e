"""Which emulated sockets are ready: a selector for the event loop, and `select.poll` for others."""

import select
import selectors
from typing import Any

from vicinal.nodes.asyncio_programs.refusals import OutOfReach
from vicinal.nodes.asyncio_programs.sockets import Sockets


def _descriptor(file: Any) -> int:
    return file if isinstance(file, int) else file.fileno()


class Selector(selectors.SelectSelector):
    """It looks only at the sockets that have changed, or were ready the last time."""

    def __init__(self, sockets: Sockets) -> None:
        super().__init__()
        self.keys: dict[int, selectors.SelectorKey] = {}
        self._sockets = sockets

    def register(self, fileobj: Any, events: int, data: Any = None) -> selectors.SelectorKey:
        if _descriptor(fileobj) not in self._sockets.open:
            raise OutOfReach("a reader or writer on a real descriptor")
        return self._note(super().register(fileobj, events, data))

    def modify(self, fileobj: Any, events: int, data: Any = None) -> selectors.SelectorKey:
        return self._note(super().modify(fileobj, events, data))

    def unregister(self, fileobj: Any) -> selectors.SelectorKey:
        key = super().unregister(fileobj)
        del self.keys[key.fd]
        return key

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        ready, changed = [], self._sockets.changed
        for descriptor in list(changed):
            key, sock = self.keys.get(descriptor), self._sockets.open.get(descriptor)
            if key and sock and (events := key.events & sock.events):
                ready.append((key, events))
            else:
                del changed[descriptor]
        return ready

    def _note(self, key: selectors.SelectorKey) -> selectors.SelectorKey:
        self.keys[key.fd] = key
        self._sockets.changed[key.fd] = None
        return key


class Poll:
    """Connection pools poll an idle socket, without waiting, to see whether its peer has left."""

    def __init__(self, sockets: Sockets, real: Any) -> None:
        self._sockets, self._real = sockets, real
        self._masks: dict[int, int] = {}

    def register(self, file: Any, mask: int = select.POLLIN | select.POLLOUT) -> None:
        if _descriptor(file) in self._sockets.open:
            self._masks[_descriptor(file)] = mask
        else:
            self._real.register(file, mask)

    modify = register

    def unregister(self, file: Any) -> None:
        if self._masks.pop(_descriptor(file), None) is None:
            self._real.unregister(file)

    def poll(self, timeout: float | None = None) -> list[tuple[int, int]]:
        ready = []
        for descriptor, mask in self._masks.items():
            sock, flags = self._sockets.open.get(descriptor), select.POLLNVAL
            if sock:
                flags = select.POLLIN * bool(sock.events & selectors.EVENT_READ)
                flags |= select.POLLOUT * bool(sock.events & selectors.EVENT_WRITE)
                flags &= mask
            ready += [(descriptor, flags)] * bool(flags)
        if self._masks and not ready and timeout != 0:
            raise OutOfReach("waiting in poll()", "use asyncio's streams or sock_ calls")
        return ready + self._real.poll(0 if self._masks else timeout)
