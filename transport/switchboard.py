"""Opens a host's connections: dials some, accepts others, and turns strangers away."""

import errno
import selectors
import socket
import time
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from vicinal.errors import OutOfPorts
from vicinal.transport.handshake import Address, Credentials, Name, Steps, admit, dial
from vicinal.transport.mesh import ControlLink, Link

_DIALS_AT_ONCE = 16  # keeps well inside macOS's listen backlog of 128
_MOST_UNPROVEN = 32  # beyond that the oldest is dropped; if it was ours, it dials again
_REDIAL_S = 0.02
_OUR_OWN_LIMITS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS)

SPARE_DESCRIPTORS = _MOST_UNPROVEN + 2


class Switchboard:
    def __init__(self, interface: str, credentials: Credentials) -> None:
        family = socket.AF_INET6 if ":" in interface else socket.AF_INET
        self.listener = socket.create_server((interface, 0), family=family, backlog=4096)
        self.listener.setblocking(False)
        self.address: Address = self.listener.getsockname()[:2]
        self.credentials = credentials

    def connect(
        self,
        links: Iterable[Link],
        addresses: Mapping[int, Address],
        round: int,
        control: ControlLink,
    ) -> None:
        """Return once each link has a new connection, or its peer is gone."""
        with selectors.PollSelector() as selector:
            calls = _Calls(self, selector, links, addresses, round)
            try:
                calls.complete(control)
            finally:
                calls.abandon()

    def close(self) -> None:
        self.listener.close()


class _Calls:
    """The handshakes of one `connect`."""

    def __init__(
        self,
        board: Switchboard,
        selector: selectors.BaseSelector,
        links: Iterable[Link],
        addresses: Mapping[int, Address],
        round: int,
    ) -> None:
        self._board = board
        self._selector = selector
        self._addresses = addresses
        self._round = round
        self._queue: deque[tuple[float, Link]] = deque()  # with the earliest time to dial
        self._expected: dict[Name, Link] = {}
        self._dialling: dict[Steps[Any], Link] = {}
        self._unproven: dict[Steps[Any], None] = {}
        self._waits: dict[Steps[Any], int] = {}
        for link in links:
            if link.dials:
                self._queue.append((0.0, link))
            else:
                self._expected[link.ends[1], link.ends[0], round] = link

    def complete(self, control: ControlLink) -> None:
        self._selector.register(self._board.listener, selectors.EVENT_READ)
        self._selector.register(control, selectors.EVENT_READ)
        control.attend(readable=False)
        self._forget(control.gone)
        while self._queue or self._dialling or self._expected:
            self._dial_more()
            for key, _ in self._selector.select(_REDIAL_S if self._queue else None):
                if key.fileobj is control:
                    control.attend(readable=True)
                    self._forget(control.gone)
                elif key.data is None:
                    self._accept()
                elif key.data in self._waits:
                    self._advance(key.data)

    def abandon(self) -> None:
        for steps in list(self._waits):
            self._drop(steps)

    def _forget(self, gone: set[int]) -> None:
        if not gone:
            return
        self._queue = deque(entry for entry in self._queue if entry[1].peer not in gone)
        self._expected = {n: link for n, link in self._expected.items() if link.peer not in gone}
        for steps, link in list(self._dialling.items()):
            if link.peer in gone:
                self._drop(steps)

    def _dial_more(self) -> None:
        now = time.monotonic()
        while self._queue and self._queue[0][0] <= now and len(self._dialling) < _DIALS_AT_ONCE:
            link = self._queue.popleft()[1]
            link.close()
            name = (*link.ends, self._round)
            steps = dial(self._addresses[link.peer], name, self._board.credentials, link.secure)
            self._dialling[steps] = link
            self._advance(steps)

    def _accept(self) -> None:
        for _ in range(_DIALS_AT_ONCE):
            try:
                sock = self._board.listener.accept()[0]
            except (BlockingIOError, ConnectionError):
                return
            self._admit(sock)
            if len(self._unproven) > _MOST_UNPROVEN:
                self._drop(next(iter(self._unproven)))

    def _admit(self, sock: socket.socket) -> None:
        def proven(name: Name) -> bool:
            del self._unproven[steps]
            return self._expected[name].secure

        steps = admit(sock, self._board.credentials, proven)
        self._unproven[steps] = None
        self._advance(steps)

    def _advance(self, steps: Steps[Any]) -> None:
        self._stop_waiting(steps)
        try:
            sock, event = next(steps)
        except StopIteration as finished:
            if link := self._dialling.get(steps):
                link.attach(finished.value)
            elif link := self._expected.pop(finished.value[0], None):
                link.attach(finished.value[1])
            else:
                finished.value[1].close()
            self._drop(steps)
        except (OSError, KeyError) as error:
            if getattr(error, "errno", None) == errno.EADDRNOTAVAIL:
                raise OutOfPorts("the system has no ephemeral port left") from error
            if getattr(error, "errno", None) in _OUR_OWN_LIMITS:
                raise
            # Only the orchestrator can tell whether the peer is dead, so try until it does.
            if link := self._dialling.get(steps):
                self._queue.append((time.monotonic() + _REDIAL_S, link))
            self._drop(steps)
        else:
            self._waits[steps] = self._selector.register(sock.fileno(), event, steps).fd

    def _stop_waiting(self, steps: Steps[Any]) -> None:
        if steps in self._waits:
            self._selector.unregister(self._waits.pop(steps))

    def _drop(self, steps: Steps[Any]) -> None:
        self._stop_waiting(steps)
        self._dialling.pop(steps, None)
        self._unproven.pop(steps, None)
        steps.close()
