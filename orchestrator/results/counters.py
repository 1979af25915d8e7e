"""What happened to the messages: in all, and by fault, link and vertex."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.nodes.protocol import Numbers
from vicinal.topologies.graph import Label, Topology

TOTALS = ("sent", "duplicated", "delivered", "dropped", "in_flight", "bytes")


class _View(Mapping[Any, dict[str, Any]]):
    """Rows are made on demand, as a graph may have millions of links."""

    def __init__(
        self, size: int, keys: Callable[[], Iterator[Any]], row: Callable[[Any], dict[str, Any]]
    ) -> None:
        self._size, self._keys, self._row = size, keys, row

    def __getitem__(self, key: Any) -> dict[str, Any]:
        try:
            return self._row(key)
        except (InputError, TypeError, ValueError):
            raise KeyError(key) from None

    def __iter__(self) -> Iterator[Any]:
        return self._keys()

    def __len__(self) -> int:
        return self._size


class Counters:
    """In every row, sent + duplicated = delivered + dropped + in_flight.

    `dropped_by` splits `dropped` by cause: a fault's name, or one of `returned`, `asleep`,
    `crash` (by `net.crash`), `battery` and `failure`.
    """

    def __init__(self, topology: Topology) -> None:
        self.columns: dict[tuple[str, str], Numbers] = {}  # (counter, cause): by receiving slot
        self.incidents: dict[str, Counter[str]] = {}  # by fault: what is not about one message
        self._topology = topology

    def add(self, counter: str, cause: str, slots: Any, counts: Any) -> None:
        """`slots` has no repeats."""
        if np.any(counts):
            if (counter, cause) not in self.columns:
                self.columns[counter, cause] = np.zeros(len(self._topology.indices), np.int64)
            self.columns[counter, cause][slots] += counts

    def add_each(self, counter: str, cause: str, slots: list[int]) -> None:
        if slots:
            self.add(counter, cause, *np.unique(slots, return_counts=True))

    def count(self, fault: str, incident: str, times: int = 1) -> None:
        self.incidents.setdefault(fault, Counter())[incident] += times

    @property
    def total(self) -> dict[str, Any]:
        return self._row(slice(None))

    @property
    def faults(self) -> dict[str, dict[str, int]]:
        """Each fault's name → what it did, such as `{"dropped": 12}` or `{"resets": 3}`."""
        table = {name: Counter(counts) for name, counts in self.incidents.items()}
        for (counter, cause), column in self.columns.items():
            if cause in table:
                table[cause][counter] += int(column.sum())
        return {name: dict(sorted((+counts).items())) for name, counts in table.items()}

    @property
    def links(self) -> Mapping[tuple[Label, Label], dict[str, Any]]:
        """(sender, receiver) → the messages of that direction."""
        return _View(len(self._topology.indices), self._directed_links, self._link_row)

    @property
    def vertices(self) -> Mapping[Label, dict[str, Any]]:
        """Vertex → the messages that it sent, and the number that it `received`."""
        return _View(self._topology.n, lambda: iter(self._topology.labels), self._vertex_row)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Counters)
            and self.faults == other.faults
            and self.columns.keys() == other.columns.keys()
            and all(np.array_equal(mine, other.columns[k]) for k, mine in self.columns.items())
        )

    def __repr__(self) -> str:
        return f"Counters({self.total})"

    def _row(self, slots: Any) -> dict[str, Any]:
        row: dict[str, Any] = dict.fromkeys(TOTALS, 0) | {"dropped_by": {}}
        for (counter, cause), column in sorted(self.columns.items(), key=lambda item: item[0]):
            if counter in TOTALS and (count := int(column[slots].sum())):
                row[counter] += count
                if counter == "dropped":
                    row["dropped_by"][cause] = count
        return row

    def _directed_links(self) -> Iterator[tuple[Label, Label]]:
        topology = self._topology
        for u, v in zip(topology.owners.tolist(), topology.indices.tolist(), strict=True):
            yield topology.labels[u], topology.labels[v]

    def _link_row(self, link: tuple[Label, Label]) -> dict[str, Any]:
        sender, receiver = map(self._topology.number, link)
        if (slot := self._topology.slot(receiver, sender)) is None:
            raise KeyError(link)
        return self._row(slot)

    def _vertex_row(self, label: Label) -> dict[str, Any]:
        vertex = self._topology.number(label)
        own = slice(*self._topology.indptr[vertex : vertex + 2])
        return self._row(self._topology.opposite[own]) | {"received": self._row(own)["delivered"]}
