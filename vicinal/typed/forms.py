"""Takes values of one class apart, and puts them together without running the class's code."""

import dataclasses
from enum import Enum, Flag
from functools import cached_property
from types import MemberDescriptorType
from typing import Any, Generic

from vicinal.typed.heads import DATACLASS, ENUM, IDENTITY, NAMED_TUPLE, Head, origin_of
from vicinal.typed.stand_in import StandIn

Fields = dict[str, Any]

_WRITTEN_IN_C = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE


class Form:
    """That of stand-ins, and the base of the others."""

    kind: Any = StandIn

    def __init__(self, head: Head) -> None:
        self.head, self.packed = head, head.packed()
        self.names = ("name", "value") if head.sort == ENUM else head.fields

    def fields(self, value: Any) -> Fields:
        """All that the value holds. It may lack some of `names`, or have others after them."""
        return vars(value)

    def build(self, fields: Fields) -> Any:
        if self.head.sort == ENUM and (
            tuple(fields) != self.names or not isinstance(fields["name"], str | None)
        ):
            raise ValueError(f"not a member of {self.head.name}")
        return StandIn(self.head, fields)

    def _describe(self, kind: type, sort: str, names: Any) -> None:
        self.kind = kind
        Form.__init__(self, Head(sort, origin_of(kind), kind.__name__, tuple(names)))


class _Dataclass(Form):
    def __init__(self, kind: Any) -> None:
        declared = dataclasses.fields(kind)
        sort = IDENTITY if kind.__eq__ is object.__eq__ else DATACLASS
        self._describe(kind, sort, (field.name for field in declared))
        members = {k: v for base in kind.__mro__[::-1] for k, v in vars(base).items()}
        self._slots = {k: v for k, v in members.items() if type(v) is MemberDescriptorType}
        self._has_dict = bool(kind.__dictoffset__)
        cached = {k for k, v in members.items() if isinstance(v, cached_property)}
        self._left_out = {"__orig_class__", *cached}.difference(self.names)
        # `__init__` leaves these on the class.
        self._defaults = {
            field.name: field.default
            for field in declared
            if not field.init and field.name in members and members[field.name] is field.default
        }

    def fields(self, value: Any) -> Fields:
        held = vars(value) if self._has_dict else {}
        if self._slots or self._defaults:
            held = self._defaults | held
            for name, slot in self._slots.items():
                try:  # noqa: SIM105 - `suppress` would double the time
                    held[name] = slot.__get__(value)
                except AttributeError:
                    pass
        if tuple(held) == self.names:
            return held
        others = sorted(held.keys() - self._left_out - {*self.names})
        return {name: held[name] for name in (*self.names, *others) if name in held}

    def build(self, fields: Fields) -> Any:
        value = object.__new__(self.kind)
        if self._slots:
            if not self._has_dict and not fields.keys() <= self._slots.keys():
                return super().build(fields)
            for name in self._slots.keys() & fields.keys():
                self._slots[name].__set__(value, fields.pop(name))
        if fields:
            object.__getattribute__(value, "__dict__").update(fields)
        return value


class _NamedTuple(Form):
    def __init__(self, kind: Any) -> None:
        self._describe(kind, NAMED_TUPLE, kind._fields)

    def fields(self, value: Any) -> Fields:
        fields = dict(zip(self.names, tuple.__iter__(value), strict=True))
        return fields | vars(value) if self.kind.__dictoffset__ else fields

    def build(self, fields: Fields) -> Any:
        if len(fields) > len(self.names) and not self.kind.__dictoffset__:
            return super().build(fields)
        value = tuple.__new__(self.kind, [fields.pop(name) for name in self.names])
        if fields:
            vars(value).update(fields)
        return value


class _Enum(Form):
    """A member goes by its name. Its value, if plain, shows whether it is still the same."""

    def __init__(self, kind: type) -> None:
        self._describe(kind, ENUM, ())

    def fields(self, value: Any) -> Fields:
        return {"name": value._name_, "value": value._value_ if _is_plain(value._value_) else None}

    def build(self, fields: Fields) -> Any:
        member = self.kind._member_map_.get(fields["name"])
        if member is None and issubclass(self.kind, Flag):
            member = self._combination(fields["value"])
        if member is not None:
            own = self.fields(member)
            if own == fields or repr(own) == repr(fields):  # NaN is not equal to itself
                return member
        return super().build(fields)

    def _combination(self, bits: int) -> Any:
        if (known := self.kind._value2member_map_.get(bits)) is not None:
            return known
        try:
            return vars(Flag)["_missing_"].__func__(self.kind, bits)  # not the class's own
        except ValueError:
            return None


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str, bytes)


def form_of(kind: type) -> Form | None:
    """None if values of the class cannot be sent."""
    if issubclass(kind, Enum):
        return _Enum(kind)
    declared = {name for base in kind.__mro__ for name in vars(base)}
    in_c = {base for base in kind.__mro__ if base.__flags__ & _WRITTEN_IN_C} - {object, Generic}
    if in_c == {tuple} and {"_fields", "_make"} <= declared:
        return _NamedTuple(kind)
    if not in_c and "__dataclass_fields__" in declared:
        return _Dataclass(kind)
    return None
