"""What a value decodes to where its class is not loaded, or is no longer as it was."""

from collections.abc import Iterator
from typing import Any

from vicinal.typed.heads import ENUM, IDENTITY, NAMED_TUPLE, Head


class StandIn:
    """It has the value's fields as attributes, and is encoded as the value was.

    An enum member's are `name` and `value`. `vars` gives them all.
    """

    __slots__ = ("__dict__", "__head__")

    __head__: Head

    def __init__(self, head: Head, fields: dict[str, Any]) -> None:
        self.__head__ = head
        vars(self).update(fields)

    def __repr__(self) -> str:
        head, fields = self.__head__, vars(self)
        if head.sort == ENUM:
            name = ".".join(filter(None, [head.name, fields["name"]]))
            return f"<{name}>" if fields["value"] is None else f"<{name}: {fields['value']!r}>"
        return f"{head.name}({', '.join(f'{name}={item!r}' for name, item in fields.items())})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not StandIn or self.__head__.sort == IDENTITY:
            return NotImplemented
        return (self.__head__, vars(self)) == (other.__head__, vars(other))

    def __hash__(self) -> int:
        try:
            return hash(frozenset(vars(self).items()))
        except TypeError:  # the class's own hash may leave such a field out
            return hash(self.__head__)

    def __iter__(self) -> Iterator[Any]:
        if self.__head__.sort != NAMED_TUPLE:
            raise TypeError(f"a stand-in for {self.__head__.name} is not iterable")
        return iter(vars(self).values())

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise AttributeError(
            f"this stand-in for {self.__head__.name} has only the fields {list(vars(self))}, not "
            f"{name!r}: the class is not loaded in this process, or has changed"
        )
