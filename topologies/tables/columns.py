"""The names that people give to columns, and the role that each name means."""

import re

# Within a role, earlier names win. They are compared by `_key`.
_NAMES = {
    "source": "source src from sender tx transmitter node1 nodea vertex1 id1 origin start u",
    "target": "target dst dest destination to receiver rx node2 nodeb vertex2 id2 end v",
    "delivery": "delivery pdr prr deliveryprobability deliveryrate deliveryratio "
    "packetdeliveryratio packetreceptionratio packetreceptionrate successrate reliability "
    "deliveryprob pdelivery probability prob p",
    "vertex": "vertex id node mote sensor device mac name label",
    "x": "x easting east",
    "y": "y northing north",
    "z": "z height altitude elevation",
    "Longitude": "longitude lon lng long",
    "Latitude": "latitude lat",
    "round": "round epoch step tick t time",
    "value": "value reading measurement",
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
_UNIT = re.compile(r"[(\[].*|[\s_](m|cm|mm|km|ft|deg|pct|percent)$")
_FILLER = re.compile(
    r"^(node|pos|position|coord|loc|location)(?=[xyz]$)"
    r"|(?<=.)(node|vertex)?(id|name)?$"
    r"|(?<=^[xyz])(pos|position|coord|coordinate|loc|location)$"
)
_PAIRS = ("source", "target"), ("x", "y"), ("Longitude", "Latitude"), ("vertex", "round")


def roles(names: list[str]) -> dict[str, int]:
    """The column of each role that these names fill."""
    matches = [(*_ROLES[key], i) for i, key in enumerate(map(_key, names)) if key in _ROLES]
    return {role: column for role, _, column in sorted(matches, reverse=True)}


def telling(names: list[str]) -> tuple[int, int] | None:
    """The two columns whose names show that this row is a header, such as source and target."""
    found = roles(names)
    return next(((found[a], found[b]) for a, b in _PAIRS if a in found and b in found), None)


def _key(name: str) -> str:
    """`FromNodeId`, `from_node` and `From` are one name; so are `x_location` and `X (m)`."""
    bare = re.sub(r"[\W_]", "", _UNIT.sub("", name.lower()))
    return bare if bare in _ROLES else _FILLER.sub("", bare)
