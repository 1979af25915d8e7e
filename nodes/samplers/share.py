"""What the orchestrator deals to some vertices: their weights, tables, factors and secrets."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import firsts_of, spans

Records = NDArray[Any]
Floats = NDArray[np.float64]
T = TypeVar("T")


class Laws(NamedTuple):
    """The vertices' weights, scaled to sum to 1. Each law has q entries in each other array."""

    records: Records
    logs: Floats
    chances: Floats
    support: NDArray[np.uint16]  # the allowed values come first
    cumulative: Floats  # over the support

    def take(self, numbers: NDArray[Any]) -> "Laws":
        records = self.records[numbers]
        entries = spans(records["start"], records["start"] + records["q"])
        records["start"] = firsts_of(records["q"])
        return Laws._make([records, *(array[entries] for array in self[1:])])


class Share(NamedTuple):
    """Of one vertex, of a block, or of the whole model."""

    numbers: NDArray[np.int32]  # of the vertices
    vertices: Records
    slots: Records
    laws: Laws
    tables: Records
    odds: Floats  # by table: what it multiplies a vertex's odds by, if the neighbour holds 0 or 1
    factors: Records  # an entry for each vertex of each factor
    members: Records
    # The dense tables, which `array` counts from 1: logarithms, then entries; each at most 1.
    arrays: list[Floats]
    coin_secrets: NDArray[np.uint64] | None  # by slot; 0 for an edge that has no coin
    classes: NDArray[np.int32] | None  # by vertex, if colour classes take turns
    neighbor_classes: NDArray[np.int32] | None  # by slot

    def take(self, places: NDArray[Any], known_laws: dict[bytes, Laws] | None = None) -> "Share":
        """Of some of its vertices. Shares that are given one `known_laws` store equal laws once."""
        vertices = self.vertices[places]
        own_slots = _renumber(vertices, "slots", "degree")
        slots = self.slots[own_slots]
        factors = self.factors[_renumber(vertices, "factors", "factor_count")]
        members = self.members[_renumber(factors, "members", "member_count")]
        used_laws = _keep_used(vertices["law"], len(self.laws.records))
        used_tables = _keep_used(slots["table"], len(self.tables))
        tables = self.tables[used_tables]
        arrays = np.unique(np.concatenate([[0], tables["array"], factors["array"]]))
        for records in (tables, factors):
            records["array"] = arrays.searchsorted(records["array"])
        known_laws = {} if known_laws is None else known_laws
        if (key := used_laws.tobytes()) not in known_laws:
            known_laws[key] = self.laws.take(used_laws)
        share = Share(
            numbers=self.numbers[places],
            vertices=vertices,
            slots=slots,
            laws=known_laws[key],
            tables=tables,
            odds=self.odds[used_tables],
            factors=factors,
            members=members,
            arrays=[self.arrays[number - 1] for number in arrays[1:].tolist()],
            coin_secrets=_picked(self.coin_secrets, own_slots),
            classes=_picked(self.classes, places),
            neighbor_classes=_picked(self.neighbor_classes, own_slots),
        )
        return frozen(share)

    def in_turn_order(self, places: NDArray[Any]) -> NDArray[Any]:
        """By class, so that a turn is a slice; then by degree, so that loops are predictable."""
        if self.classes is None:
            return places
        return places[np.lexsort((self.vertices["degree"][places], self.classes[places]))]


def frozen(value: T) -> T:
    """A host gives each vertex a copy of its attributes, but for arrays that cannot change."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            frozen(item)
    return value


def _renumber(records: Records, first: str, count: str) -> NDArray[np.int64]:
    """Gives the places of what these records own, and makes them refer to just those."""
    places = spans(records[first], records[first] + records[count])
    records[first] = firsts_of(records[count])
    return places


def _keep_used(references: NDArray[Any], count: int) -> NDArray[Any]:
    """Gives the numbers that occur, and replaces each by its place among them."""
    if len(references) < count // 8:
        used, references[:] = np.unique(references, return_inverse=True)
        return used
    occurs = np.zeros(count, bool)
    occurs[references] = True
    if not occurs.all():
        references[:] = (np.cumsum(occurs) - 1)[references]
    return np.flatnonzero(occurs)


def _picked(array: NDArray[Any] | None, places: NDArray[Any]) -> Any:
    return None if array is None else array[places]
