import gc
import sys
from collections import OrderedDict
from dataclasses import dataclass, field, fields, is_dataclass, make_dataclass
from enum import Enum, Flag

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as nps
from typed_values import MEMBERS, Box, Child, Doubling, Frozen, Pair, Slotted, every_style

from vicinal import StandIn
from vicinal.plain import plain
from vicinal.transport.codec import Undecodable, Unsendable, decode, decode_joined, encode
from vicinal.typed.classes import Classes

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)

atoms = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(-(2**200), 2**200)
    | st.floats(allow_nan=False)
    | st.text(st.characters(exclude_categories=()))
    | st.binary()
    | st.sampled_from(MEMBERS)
)
keys = st.recursive(
    atoms,
    lambda k: (
        st.lists(k).map(tuple) | st.frozensets(k) | st.builds(Frozen, k) | st.builds(Pair, k, k)
    ),
    max_leaves=4,
)
dtypes = nps.scalar_dtypes() | nps.unicode_string_dtypes() | nps.array_dtypes()
arrays = nps.arrays(dtypes, nps.array_shapes(min_dims=0, min_side=0, max_side=3))
values = st.recursive(
    keys | st.sets(keys) | arrays | nps.scalar_dtypes().flatmap(nps.from_dtype),
    lambda v: (
        st.lists(v)
        | st.lists(v).map(tuple)
        | st.dictionaries(keys, v)
        | st.builds(Slotted, v)
        | st.builds(Child, v, more=v)
        | st.builds(Box, v)
        | st.builds(Pair, v, v)
    ),
    max_leaves=8,
)


def same(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray | np.generic):
        return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    if is_dataclass(a):
        return all(same(getattr(a, f.name), getattr(b, f.name)) for f in fields(a))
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
        (Slotted([Pair(bytearray(b"x"))]), "bytearray"),
        (Frozen(object()), "object"),
        (make_dataclass("Rows", [], bases=(list,))(), "Rows"),
        (sys.version_info, "version_info"),
        (Frozen, "type"),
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


class NoneLoaded(Classes):
    def _search(self, head):
        return []


@quick
@given(values)
def test_stand_ins_encode_as_their_values_did(value):
    payload = encode(value)
    with NoneLoaded().in_use():
        assert encode(decode(payload)) == payload


def test_stand_ins_look_the_same_in_json():
    with NoneLoaded().in_use():
        stand_ins = decode(encode(every_style()))
    assert {type(value) for value in stand_ins} == {StandIn}
    assert plain(stand_ins[: len(MEMBERS)]) == plain(MEMBERS)
    assert plain(stand_ins[-5:]) == plain(every_style()[-5:])


def test_the_bytes_are_fixed():
    assert encode([1, (2,), 2**64]).hex() == "930192c7000102c70900010000000000000000"
    assert encode(Pair(1, 2)) == b"\x93\xc7\x14\x06tP=B6Pair,left,right\x01\x02"


def test_decoding_runs_no_code_of_the_class_and_keeps_what_it_set():
    sent = Doubling(1)
    payload = encode(sent)
    assert sent.square == 4 and encode(sent) == payload
    assert vars(decode(payload)) == {
        "number": 2,
        "double": 4,
        "kind": "doubling",
        "undeclared": [2],
    }


def test_a_field_that_was_never_set_stays_so():
    @dataclass(slots=True)
    class Lazy:
        first: int = field(init=False)
        second: int

    arrived = decode(encode(Lazy(2)))
    assert type(arrived) is Lazy and arrived.second == 2 and not hasattr(arrived, "first")


def record(*names, module="one"):
    kind = make_dataclass("Record", names)
    kind.__module__ = module
    return kind


@pytest.mark.parametrize(
    "then, now, shown",
    [
        (lambda: record("a", "b")(1, 2), lambda: record("b", "a"), "Record(a=1, b=2)"),
        (lambda: record("a")(1), lambda: record("a", "b"), "Record(a=1)"),
        (lambda: record("a")(1), lambda: record("a", module="two"), "Record(a=1)"),
        (lambda: Enum("E", "A B").A, lambda: Enum("E", "B A"), "<E.A: 1>"),
        (lambda: Enum("E", "A B").A, lambda: Enum("E", "C B"), "<E.A: 1>"),
        (lambda: Flag("F", "A B C")(3), lambda: Flag("F", "A C B"), "<F.A|B: 3>"),
    ],
)
def test_another_class_of_the_same_name_gives_a_stand_in(then, now, shown):
    with Classes().in_use():
        payload = encode(then())
    gc.collect()
    with Classes([now()]).in_use():
        arrived = decode(payload)
    assert type(arrived) is StandIn and repr(arrived) == shown
    with pytest.raises(AttributeError, match="not loaded in this process, or has changed"):
        _ = arrived.method
