"""A second layout of a block's edges, for few chains: vector instructions then take 64 vertices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import firsts_of, spans
from vicinal.nodes.samplers.packing import GROUP, Packing
from vicinal.nodes.samplers.records import BY_ODDS, BY_REJECTION, STRIP
from vicinal.nodes.samplers.share import Share

_MOST_CHAINS = 8  # with more, a group of chains fills the vectors better
_MOST_PADDING = 4


def suits_strips(share: Share, packing: Packing) -> bool:
    kernels = share.vertices["kernel"]
    few = packing.words == 1 and packing.chains <= _MOST_CHAINS < len(kernels)
    if not few or share.classes is None or len(share.factors):
        return False
    one_law = len(share.laws.records) == 1 and packing.width == 8
    return bool((kernels == BY_ODDS).all() or (one_law and (kernels == BY_REJECTION).all()))


def strips_of(share: Share, rows: NDArray[Any], turns: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Each turn's vertices in strips, with their slots port by port. Nothing if most is padding."""
    counts = -(-np.diff(turns) // GROUP)
    firsts = np.repeat(turns[:-1], counts) + GROUP * spans(0 * counts, counts)
    places = firsts[:, None] + np.arange(GROUP)
    filled = places < np.repeat(turns[1:], counts)[:, None]
    vertices = share.vertices.take(places, mode="clip")
    degrees = vertices["degree"] * filled
    ports = degrees.max(axis=1)
    if GROUP * (ports.sum() + len(ports)) > _MOST_PADDING * (len(rows) + len(share.vertices)):
        return {}
    strips = np.zeros(len(firsts), STRIP)
    strips["row"], strips["ports"], strips["first_port"] = firsts, ports, firsts_of(ports)
    strips["filled"] = np.packbits(filled, axis=1, bitorder="little").view(np.int64)[:, 0]
    strips["attracts"] = vertices["attracts"].any(axis=1)
    slots = np.repeat(vertices["slots"], ports, axis=0)
    slots += spans(0 * ports, ports).astype(np.int32)[:, None]
    arrays = {
        "strips": strips,
        "strip_turns": np.append(0, np.cumsum(counts)),
        "strip_secrets": vertices["secret"].copy(),
        "strip_law_odds": share.laws.records["odds"][vertices["law"]],
        "strip_degrees": degrees,
        "strip_rows": rows.take(slots, mode="clip").astype(np.int32, copy=False),
    }
    if len(share.tables) > 1:
        odds = share.odds[share.slots["table"].take(slots, mode="clip")]
        arrays["strip_odds"] = np.ascontiguousarray(odds.transpose(0, 2, 1))
    return arrays
