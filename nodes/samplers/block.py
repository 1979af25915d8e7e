"""`Block`: the state of some vertices in all chains, and the kernels that step it.

A task or a process holds a block of one vertex. No I/O happens here.
"""

import importlib
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import spans
from vicinal.nodes.samplers.packing import GROUP, Packing, Words
from vicinal.nodes.samplers.records import BLOCK, BY_ODDS, SEND, UPDATE
from vicinal.nodes.samplers.share import Records, Share
from vicinal.nodes.samplers.strips import strips_of, suits_strips

State = dict[str, Any]  # arrays with a row for each vertex, or for each of their coins

REPORT, DROP_TWINS = "report", "drop twins"  # what the launcher may tell a block


class Recipe(NamedTuple):
    """How a run's blocks step, apart from their shares of the model."""

    packing: Packing
    step_module: str = ""
    offer: str = ""  # what a vertex sends besides its values: "ranks" or "proposals"
    classes: int = 1
    n: int = 0
    shared_secret: int = 0
    activation: float = 1.0
    stale: bool = False
    report_start: bool = False
    first_chain: int = 0  # the number of the first, where a thread has only some

    def message_size(self, twins: bool) -> int:
        words, groups = self.packing.words, self.packing.groups
        offers = {"": 0, "ranks": 1, "proposals": words + groups}
        return 8 * (words * (1 + twins) + offers[self.offer])


class Block:
    """A matrix with a row for each own vertex, and then for each message that they hear.

    A row is a message: the vertex's values, its offer, and its twins' values while any may differ.
    """

    def __init__(self, share: Share, recipe: Recipe, rows: NDArray[Any], start: State) -> None:
        """`rows` has the row that each slot reads. Values that `start` lacks are drawn."""
        self.share, self.recipe, self.count = share, recipe, len(share.numbers)
        # The vertices that may not move in this round. A strip may read past the last one.
        self.held = np.zeros(self.count + GROUP, bool)[: self.count]
        self.turns = np.zeros(self.count, np.int64)  # the rounds in which each was free to move
        coins = (len(share.slots), len(share.factors)) if share.coin_secrets is not None else (0, 0)
        # For each coin: its flips, its passes, and a checksum.
        self._edge_tallies, self._factor_tallies = (np.zeros((k, 3), np.uint64) for k in coins)
        self._record = np.zeros(1, BLOCK)
        self._address = self._record.ctypes.data
        self._kept: dict[str, Any] = {}  # keeps the addresses valid
        self._lay_out(rows)
        self._allocate(max(int(rows.max(initial=0)) + 1, self.count), "twins" in start)
        for name, array in self.state().items():
            if name in start:
                array[:] = start[name]
        if "values" not in start:
            from vicinal.nodes.samplers.kernels.starts import draw_starts

            draw_starts(self._address)

    def state(self) -> State:
        """Views, which follow the block until it drops its twins."""
        own, words = self.rows[: self.count], self.recipe.packing.words
        state = {
            "values": own[:, :words],
            "turns": self.turns,
            "edge_tallies": self._edge_tallies,
            "factor_tallies": self._factor_tallies,
            "last_apart": self._record["last_apart"],  # the last round that moved a differing twin
        }
        return state | {"twins": own[:, -words:]} if self._record["twins"] else state

    def state_of(self, rows: NDArray[Any]) -> State:
        """A copy, for some of its vertices."""
        state = self.state()
        places: dict[str, Any] = {"last_apart": [0]}
        if self.share.coin_secrets is not None:
            own = self.share.vertices[rows]
            places["edge_tallies"] = spans(own["slots"], own["slots"] + own["degree"])
            places["factor_tallies"] = spans(own["factors"], own["factors"] + own["factor_count"])
        return {
            k: array[places.get(k, rows)] if len(array) else array for k, array in state.items()
        }

    def step(self, first: int, last: int, halves: int = SEND | UPDATE) -> None:
        """The rounds from `first` to before `last`. Messages travel between the two halves."""
        self._step(self._address, first, last, halves)

    def climb(self, sweeps: int) -> None:
        from vicinal.nodes.samplers.kernels.climbing import climb

        climb(self._address, sweeps)

    def first_message(self) -> bytes:
        return self._first_row.tobytes()

    def hear(self, rows: Any, messages: list[Any]) -> None:
        """Fills these rows."""
        if {*map(type, messages)} - {bytes} or {*map(len, messages)} - {self.stride}:
            raise ValueError(f"a sampler's message must stay {self.stride:,} bytes")
        self.fill(rows, b"".join(messages))

    def fill(self, rows: Any, joined: bytes) -> None:
        self.rows[rows] = np.frombuffer(joined, np.uint64).reshape(-1, self._words)

    def drop_twins(self) -> None:
        """Once all have met, they would only repeat their chains."""
        own = self.rows[: self.count]
        self._allocate(len(self.rows), twins=False)
        self.rows[: self.count] = own[:, : self._words]

    @cached_property
    def _step(self) -> Any:
        return importlib.import_module(self.recipe.step_module).step

    def _lay_out(self, rows: NDArray[Any]) -> None:
        share, recipe, packing = self.share, self.recipe, self.recipe.packing
        slots = share.slots.copy()
        slots["row"] = rows
        addresses = np.array([0, *(array.ctypes.data for array in share.arrays)])
        most_values = int(share.laws.records["q"].max()) + 1
        most_picked = 2 * int(share.vertices["degree"].max()) + 1
        classes = np.zeros(self.count, np.int32) if share.classes is None else share.classes
        turns = classes.searchsorted(np.arange(recipe.classes + 1))
        if suits_strips(share, packing):
            self._point(**strips_of(share, rows, turns))
        self._point(
            vertices=share.vertices,
            numbers=share.numbers,
            held=self.held,
            slots=slots,
            laws=share.laws.records,
            logs=share.laws.logs,
            chances=share.laws.chances,
            support=share.laws.support,
            cumulative=share.laws.cumulative,
            tables=_located(share.tables, addresses),
            odds=share.odds,
            factors=_located(share.factors, addresses),
            members=share.members,
            coin_secrets=share.coin_secrets,
            edge_tallies=self._edge_tallies,
            factor_tallies=self._factor_tallies,
            turns=turns,
            zeros=np.zeros(2**packing.width),
            p=np.empty(most_values),
            q=np.empty(most_values),
            picked=np.empty(most_picked, np.uint16),
        )
        self._set(
            count=self.count,
            first_chain=recipe.first_chain,
            chains=packing.chains,
            width=packing.width,
            words=packing.words,
            groups=packing.groups,
            classes=recipe.classes,
            n=recipe.n,
            all_by_odds=(share.vertices["kernel"] == BY_ODDS).all(),
            shared_secret=recipe.shared_secret,
            activation=recipe.activation,
        )

    def _allocate(self, rows: int, twins: bool) -> None:
        self.stride, size = self.recipe.message_size(twins), 8 * self.recipe.packing.words
        self._words, padding = self.stride // 8, GROUP * ("strips" in self._kept)
        self.rows: Words = np.zeros((rows + padding, self._words), np.uint64)[:rows]
        self._first_row = self.rows[0]
        self._point(values=self.rows, spare=np.empty_like(self.rows))
        first = self.rows.ctypes.data
        self._set(
            offers=first + size,
            twins=twins and first + self.stride - size,
            rows=rows,
            stride=self.stride,
        )

    def _point(self, **arrays: NDArray[Any] | None) -> None:
        self._kept |= arrays
        self._set(**{name: a.ctypes.data for name, a in arrays.items() if a is not None})

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self._record[name] = value


def _located(records: Records, addresses: NDArray[Any]) -> Records:
    """With each array's address in place of its number. Many vertices may share one array."""
    if len(addresses) > 1:
        records = records.copy()
        records["array"] = addresses[records["array"]]
    return records
