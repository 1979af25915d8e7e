"""Values to msgpack and back, with their types.

What msgpack lacks travels as an array whose first item is an empty extension value, the tag:
`(1, 2)` is `[ext 1, 1, 2]`. One flat pass then packs any nesting, with no copy per level.
The tag of a dataclass, named tuple or enum member holds the head of its class (`vicinal/typed/`).
"""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from vicinal.typed.classes import Ambiguous, current
from vicinal.typed.forms import Form

SENDABLE = (
    "None, bool, int, float, str, bytes, list, tuple, set, frozenset, dict, dataclasses, "
    "named tuples, enums, numpy arrays and numpy scalars"
)

_BIG_INT, _TUPLE, _SET, _FROZENSET, _ARRAY, _SCALAR = range(6)
_TAGS = [msgpack.ExtType(code, b"") for code in range(6)]
_BY_POSITION, _BY_NAME = 6, 7  # the declared fields in order; or one map, if a value has others
_TINY = 500  # bytes, too few to nest so deep that one more level would matter
_array_header, _unpackb = struct.Struct(">BH").pack, msgpack.unpackb
_tag = lru_cache(1024)(msgpack.ExtType)
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_WITHOUT_BUFFERS = (np.ndarray, np.generic, set, frozenset, msgpack.ExtType, msgpack.Timestamp)


class Unsendable(TypeError):
    """A value holds something that would not arrive as it was sent."""


class SentAsDict(dict[Any, Any]):
    """The base of our own kinds of dict, which arrive as plain ones."""

    __slots__ = ()


class Undecodable(ValueError):
    """Bytes that no sendable value encodes to."""


def _refusal(value: object) -> Unsendable:
    name = type(value).__name__
    if isinstance(value, np.ndarray | np.generic):
        name += f" of dtype {value.dtype}"
    return Unsendable(f"cannot send a value of type {name}; sendable are {SENDABLE}")


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind is tuple:
        return [_TAGS[_TUPLE], *value]
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        tag = _TAGS[_ARRAY if kind is np.ndarray else _SCALAR]
        array = np.asarray(value)
        return [tag, dtype_to_descr(array.dtype), list(array.shape), array.tobytes()]
    if kind is set or kind is frozenset:
        # Sorted, so that equal sets are equal bytes whatever the hash seed.
        return [_TAGS[_SET if kind is set else _FROZENSET], *sorted(value, key=encode)]
    if isinstance(value, SentAsDict):
        return dict(value)
    if kind is int:
        return msgpack.ExtType(_BIG_INT, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    return _typed(value)


def _typed(value: Any) -> list[Any]:
    try:
        form = current().to_send(value)
    except Ambiguous as error:
        raise Unsendable(f"cannot send a {type(value).__name__}: {error}") from None
    if form is None:
        raise _refusal(value)
    fields = form.fields(value)
    if tuple(fields) == form.names:
        return [_tag(_BY_POSITION, form.packed), *fields.values()]
    return [_tag(_BY_NAME, form.packed), fields]


def _refuse_byte_buffers(value: Any) -> None:
    """msgpack would turn these into bytes without asking."""
    pending = [value]
    for item in pending:
        kind = type(item)
        if kind in _ATOMS:
            continue
        if isinstance(item, dict):
            pending += item.values()
        elif kind is list or kind is tuple:
            pending += item
        elif kind is bytearray or kind is memoryview:
            raise _refusal(item)
        elif not isinstance(item, _WITHOUT_BUFFERS):
            pending += _typed(item)[1:]


def encoder() -> Callable[[Any], bytes]:
    """An `encode` that reuses its buffer, for one thread's many small messages."""
    pack = msgpack.Packer(
        default=_tagged, strict_types=True, unicode_errors="surrogatepass", buf_size=1024
    ).pack

    def encode_value(value: Any) -> bytes:
        try:
            payload: bytes = pack(value)
        except ValueError as error:
            raise Unsendable(f"cannot send a value that is so deep or large: {error}") from None
        if type(value) not in _ATOMS and (0xC4 in payload or 0xC5 in payload or 0xC6 in payload):
            _refuse_byte_buffers(value)  # only if one of msgpack's `bin` markers is there
        return payload

    return encode_value


def encode(value: Any) -> bytes:
    return encoder()(value)


def _array(items: list[Any]) -> Any:
    description, shape, data = items
    dtype = descr_to_dtype(description)
    if dtype.hasobject:
        raise ValueError("an array of objects")
    return np.ndarray(shape, dtype, bytearray(data))


_BUILDERS: dict[int, partial[Any]] = {
    _TUPLE: partial(tuple),
    _SET: partial(set),
    _FROZENSET: partial(frozenset),
    _ARRAY: partial(_array),
    _SCALAR: partial(lambda items: _array(items)[()]),
}


def _by_position(form: Form, items: list[Any]) -> Any:
    return form.build(dict(zip(form.names, items, strict=True)))


def _by_name(form: Form, items: list[Any]) -> Any:
    (fields,) = items
    if type(fields) is not dict or not all(type(name) is str for name in fields):
        raise ValueError(f"the fields of a {form.head.name} are not a map of names")
    return form.build(fields)


_TYPED = {_BY_POSITION: _by_position, _BY_NAME: _by_name}


def _extension(code: int, data: bytes) -> Any:
    if not data:
        return _BUILDERS[code]
    if code == _BIG_INT:
        return int.from_bytes(data, signed=True)
    return partial(_TYPED[code], current().to_build(data))


def _untagged(items: list[Any]) -> Any:
    return items[0](items[1:]) if items and type(items[0]) is partial else items


_HOOKS = {
    "ext_hook": _extension,
    "list_hook": _untagged,
    "strict_map_key": False,
    "unicode_errors": "surrogatepass",
}


def decode(payload: bytes) -> Any:
    try:
        return msgpack.unpackb(payload, **_HOOKS)
    except (ValueError, TypeError, LookupError, OverflowError, SyntaxError) as error:
        raise Undecodable(f"not a sendable value in msgpack ({error!r})") from None


def decode_joined(payloads: Sequence[bytes]) -> list[Any]:
    """Decode many of our own payloads in one call, which is much faster for small ones."""
    data = b"".join(payloads)
    if len(data) < _TINY:  # as one msgpack array: an Unpacker takes longer to set up
        values: list[Any] = _unpackb(
            _array_header(0xDC, len(payloads)) + data,
            ext_hook=_extension,  # `_HOOKS`, spelled out: `**` takes as long as the decoding
            list_hook=_untagged,
            strict_map_key=False,
            unicode_errors="surrogatepass",
        )
        return values
    unpacker = msgpack.Unpacker(read_size=len(data) + 1, max_buffer_size=0, **_HOOKS)
    unpacker.feed(data)
    return list(unpacker)
