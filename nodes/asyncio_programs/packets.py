"""The form of packets. A message on a link is a list of them:

["udp", from_port, to_port, data]
["tcp", from_port, to_port, data, header]
["message", value]
"""

from collections.abc import Callable
from typing import Any, Protocol

import msgpack

from vicinal.nodes.asyncio_programs.connection import Header

_SHORT_LISTS = [bytes([0x90 + count]) for count in range(16)]  # msgpack's headers


def encoded_list(items: list[bytes]) -> bytes:
    """The list of these encoded values, encoded."""
    count = len(items)
    header = _SHORT_LISTS[count] if count < 16 else msgpack.Packer().pack_array_header(count)
    return header + b"".join(items)


class Packer:
    def __init__(self, encode: Callable[[Any], bytes]) -> None:
        self._encode = encode
        self._pack: Callable[[Any], bytes] = msgpack.Packer(buf_size=256).pack

    def datagram(self, port: int, peer_port: int, data: bytes) -> bytes:
        """Its parts are plain, so it is spared the time that `encode` takes to check them."""
        return self._pack(("udp", port, peer_port, data))

    def segment(self, port: int, peer_port: int, data: bytes, header: Header) -> bytes:
        return self._encode(["tcp", port, peer_port, data, header])

    def value(self, value: Any) -> bytes:
        return encoded_list([self._encode("message"), self._encode(value)])


class Receiver(Protocol):
    def take_datagram(self, link: int, peer_port: int, port: int, data: bytes) -> None: ...

    def take_segment(
        self, link: int, peer_port: int, port: int, data: bytes, header: Header
    ) -> None: ...

    def take_value(self, link: int, value: Any) -> None: ...


def unpack(link: int, message: Any, receiver: Receiver) -> bool:
    """Hand over each packet of a decoded message. False if it has another form."""
    for packet in message if type(message) is list else [message]:
        match packet:
            case ["udp", sender, port, data] if type(port) is int and type(data) is bytes:
                receiver.take_datagram(link, sender, port, data)
            case ["tcp", int(sender), int(port), bytes(data), dict(header)]:
                receiver.take_segment(link, sender, port, data, header)
            case ["message", value]:
                receiver.take_value(link, value)
            case _:
                return False
    return True
