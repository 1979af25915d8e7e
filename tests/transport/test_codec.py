from collections import OrderedDict, namedtuple
from enum import IntEnum

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as nps

from vicinal.transport.codec import Undecodable, Unsendable, decode, decode_joined, encode

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)

atoms = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(-(2**200), 2**200)
    | st.floats(allow_nan=False)
    | st.text(st.characters(exclude_categories=()))
    | st.binary()
)
keys = st.recursive(atoms, lambda k: st.lists(k).map(tuple) | st.frozensets(k), max_leaves=4)
dtypes = nps.scalar_dtypes() | nps.unicode_string_dtypes() | nps.array_dtypes()
arrays = nps.arrays(dtypes, nps.array_shapes(min_dims=0, min_side=0, max_side=3))
values = st.recursive(
    keys | st.sets(keys) | arrays | nps.scalar_dtypes().flatmap(nps.from_dtype),
    lambda v: st.lists(v) | st.lists(v).map(tuple) | st.dictionaries(keys, v),
    max_leaves=8,
)


def same(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray | np.generic):
        return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    if isinstance(a, dict):
        return same(list(a.items()), list(b.items()))
    if isinstance(a, set | frozenset):
        return same(sorted(a, key=encode), sorted(b, key=encode))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return a == b


@quick
@given(st.lists(values, max_size=3))
def test_values_arrive_with_their_types(sent):
    payloads = [encode(value) for value in sent]
    assert same([decode(payload) for payload in payloads], sent)
    assert same(decode_joined(payloads), sent)


@quick
@given(values, st.data())
def test_damaged_bytes_decode_or_are_refused(value, data):
    payload = bytearray(encode(value))
    with pytest.raises(Undecodable):
        decode(bytes(payload[:-1]))
    payload[data.draw(st.integers(0, len(payload) - 1))] = data.draw(st.integers(0, 255))
    try:
        decode(bytes(payload))
    except Undecodable as error:
        assert "msgpack" in str(error)


def test_an_array_arrives_as_a_writable_copy_whatever_its_layout():
    sent = np.arange(24).reshape(4, 6).T[::2]
    arrived = decode(encode(sent))
    assert (arrived == sent).all()
    arrived[0, 0] = -1
    assert sent[0, 0] == 0


def test_equal_sets_are_equal_bytes():
    assert encode({0, 8, 16}) == encode({16, 8, 0})


@pytest.mark.parametrize(
    "value, name",
    [
        (object(), "object"),
        (1j, "complex"),
        (bytearray(b"x"), "bytearray"),
        ({"deep": [(memoryview(b"x"),)]}, "memoryview"),
        (OrderedDict(), "OrderedDict"),
        (namedtuple("Point", "x")(1), "Point"),
        (IntEnum("Colour", "RED").RED, "Colour"),
        (np.array([None]), "dtype object"),
        (np.ma.array([1]), "MaskedArray"),
    ],
)
def test_what_would_change_type_is_refused_by_name(value, name):
    with pytest.raises(Unsendable, match=name):
        encode(value)


def test_nesting_has_a_limit():
    value = ()
    for _ in range(500):
        value = (value,)
    assert encode(decode(encode(value))) == encode(value)
    loop = []
    loop.append(loop)
    with pytest.raises(Unsendable, match="deep"):
        encode(loop)
