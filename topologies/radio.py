"""Radio models: from positions to the delivery rate of each direction of each link."""

import math
from dataclasses import MISSING, dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import specs
from vicinal.errors import InputError, unknown
from vicinal.faults import NO_RADIO
from vicinal.topologies import ieee802154, positions, shadowing
from vicinal.topologies.graph import Topology
from vicinal.wording import counted, quoted

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class UnitDisk:
    """A message arrives with probability `p` within `radius`, and never beyond."""

    radius: float
    p: float = 1.0

    def __post_init__(self) -> None:
        _check(self, radius=(0, positions.MAX_COORDINATE), p=(0, 1))

    @property
    def reach(self) -> float:
        return self.radius

    def rates(self, graph: Topology, distance: Floats) -> Floats:
        return np.where(distance <= self.radius * positions.ROUNDING, float(self.p), 0.0)

    def links(self, rates: Floats) -> NDArray[np.bool_]:
        return rates > 0


@dataclass(frozen=True)
class LogDistance:
    """Log-distance path loss with log-normal shadowing, heard by an 802.15.4 receiver.

    Distances are in metres. The defaults are the Castalia simulator's, from its WirelessChannel.ned
    and CC2420.txt. Collisions, the MAC and fading over time are not modelled.
    """

    power: float = 0.0  # dBm sent
    exponent: float = 2.4
    loss: float = 55.0  # dB over the first metre
    sigma: float = 4.0  # dB of shadowing, the same in both directions
    asymmetry: float = 1.0  # dB by which the two directions differ, as a standard deviation
    sensitivity: float = -95.0  # dBm at which 99% of 20-byte frames arrive
    bytes: int = 20  # of the frame that rates are computed for
    threshold: float = 0.1  # the rate that makes a link, if both directions reach it
    seed: int = 0

    def __post_init__(self) -> None:
        _check(self, power=(-200, 200), loss=(0, 300), sensitivity=(-200, 0), exponent=(1, 10))
        _check(self, sigma=(0, 50), asymmetry=(0, 50), threshold=(0.01, 1))
        _check(self, bytes=(1, 2047), seed=(0, math.inf))

    @property
    def reach(self) -> float:
        """The distance beyond which not even the luckiest pair has a link."""
        luck = shadowing.LIMIT * (self.sigma + self.asymmetry / 2)
        needed = self.sensitivity + ieee802154.margin_for(self.threshold, self.bytes)
        return 10 ** ((self.power - self.loss + luck - needed) / (10 * self.exponent))

    def rates(self, graph: Topology, distance: Floats) -> Floats:
        shared, skew = shadowing.draws(graph, self.seed)
        # The law holds from the reference distance outwards.
        path_loss = self.loss + 10 * self.exponent * np.log10(np.maximum(distance, 1.0))
        received = self.power - path_loss + self.sigma * shared + self.asymmetry / 2 * skew
        return ieee802154.delivery_rate(received - self.sensitivity, self.bytes)

    def links(self, rates: Floats) -> NDArray[np.bool_]:
        return rates >= self.threshold


Radio = UnitDisk | LogDistance
RADIOS: dict[str, type[Radio]] = {"unit-disk": UnitDisk, "log-distance": LogDistance}


def parse(radio: Any) -> Radio:
    if isinstance(radio, Radio):
        return radio
    if not isinstance(radio, str):
        raise InputError(f"radio must be a spec, a UnitDisk or a LogDistance, got {quoted(radio)}")
    kind = specs.split(radio)[0]
    if kind not in RADIOS:
        raise unknown("radio", kind, [*RADIOS, NO_RADIO])
    keys = fields(RADIOS[kind])
    converters = {key.name: specs.integer if key.type is int else specs.number for key in keys}
    required = [key.name for key in keys if key.default is MISSING]
    return RADIOS[kind](**specs.arguments(radio, converters, required))


def apply(graph: Topology, radio: Radio, choose_links: bool) -> Topology:
    """Rate the graph's edges; or, with `choose_links`, the pairs that the model itself joins."""
    points = positions.required(graph, "radio")
    notes = [*graph.notes, f"delivery rates from {_spec(radio)}"]
    if graph.delivery is not None:
        notes[-1] += ", in place of those it had"
    if choose_links:
        graph = _audible(graph, radio, points)
        notes[-1] = f"links and {notes[-1]}"
    delivery = _rates(graph, radio, points)
    if weak := int(np.count_nonzero(np.maximum(delivery, delivery[graph.opposite]) < 0.01)) // 2:
        notes.append(f"kept {counted(weak, 'edge')} on which under 1% arrives either way")
    return replace(graph, delivery=delivery, notes=notes)


def _audible(graph: Topology, radio: Radio, points: Floats) -> Topology:
    pairs = positions.pairs_within(points, radio.reach, bytes_per_pair=300)
    near = Topology.from_edges(graph.labels, pairs)
    heard = radio.links(_rates(near, radio, points))
    heard &= heard[near.opposite]  # as a link estimator would: neighbours must hear each other
    linked = Topology.from_edges(graph.labels, np.column_stack([near.owners, near.indices])[heard])
    return replace(graph, indptr=linked.indptr, indices=linked.indices)


def _rates(graph: Topology, radio: Radio, points: Floats) -> Floats:
    squares = sum((axis[graph.owners] - axis[graph.indices]) ** 2 for axis in points.T)
    return radio.rates(graph, np.sqrt(squares))


def _spec(radio: Radio) -> str:
    kind = next(name for name, model in RADIOS.items() if isinstance(radio, model))
    changed = [key.name for key in fields(radio) if getattr(radio, key.name) != key.default]
    values = (f"{key}={getattr(radio, key)}".removesuffix(".0") for key in changed)
    return f"{kind}:{','.join(values)}".rstrip(":")


def _check(radio: Radio, **bounds: tuple[float, float]) -> None:
    whole = {key.name for key in fields(radio) if key.type is int}
    for key, (low, high) in bounds.items():
        value = getattr(radio, key)
        noun = "a whole number" if key in whole else "a number"
        of_its_kind = specs.is_whole(value, low) if key in whole else isinstance(value, Real)
        if not (of_its_kind and low <= value <= high):
            span = f"from {low:g}" + (f" to {high:g}" if high < 1e9 else " up")
            raise InputError(f"radio: {key} must be {noun} {span}, got {quoted(value)}")
