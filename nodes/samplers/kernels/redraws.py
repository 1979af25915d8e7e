"""Redraws from the conditional, one chain at a time, for tables of any shape."""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    draw_weighted,
    get,
    get_heard,
    hash64,
    pick,
    put,
    table_entry,
    uniform,
)
from vicinal.nodes.samplers.kernels.jit import (
    FLOATS,
    INT,
    INTS,
    KEY,
    LAYOUTS,
    ROWS,
    WORDS,
    helper,
    kernel,
    types,
)

TRIES = 8

# The arguments of these kernels: own values, messages, chains to redraw, bits per value and key;
# then the fields of `Factors`.
_ARGUMENTS = (WORDS, ROWS, INTS, INT, KEY, FLOATS, INTS, FLOATS, FLOATS, LAYOUTS)
_SCRATCH = types.float64[::1]


@kernel(*_ARGUMENTS, _SCRATCH)
def by_weights(
    values: Any, heard: Any, chains: Any, width: Any, key: Any,
    logs: Any, support: Any, cumulative: Any, bonus: Any, layout: Any, zeros: Any,
) -> None:  # fmt: skip
    """Computes the whole conditional. `zeros` has a place for each value, and is left as is."""
    count = len(support)
    weights = np.empty(count)
    for chain in chains:
        for i in range(count):
            weights[i] = logs[u64(support[i])]
        for port in range(len(heard)):
            other = get_heard(heard, port, chain, width)
            if layout[port].address:
                for i in range(count):
                    weights[i] += table_entry(layout, port, support[i], other)
            else:
                zeros[u64(other)] += bonus[port]
        peak = -np.inf
        for i in range(count):
            weights[i] += zeros[u64(support[i])]
            peak = max(peak, weights[i])
        for port in range(len(heard)):
            if not layout[port].address:
                zeros[u64(get_heard(heard, port, chain, width))] = 0.0
        if peak > -np.inf:
            total = 0.0
            for i in range(count):
                total += math.exp(weights[i] - peak)
                weights[i] = total
            place = pick(weights, count, uniform(key, chain) * total)
            put(values, chain, width, support[u64(place)])


@kernel(*_ARGUMENTS, _SCRATCH)
def by_odds(
    values: Any, heard: Any, chains: Any, width: Any, key: Any,
    logs: Any, support: Any, cumulative: Any, bonus: Any, layout: Any, zeros: Any,
) -> None:  # fmt: skip
    """For a vertex with two allowed values, where only their odds matter."""
    low, high = support[0], support[1]
    odds = np.empty(len(chains))
    odds[:] = logs[low] - logs[high]
    for port in range(len(heard)):
        row, dense = heard[port], layout[port].address != 0
        gaps = np.empty(layout[port].last_other + 1)
        for other in range(len(gaps)):
            if dense:
                gaps[other] = table_entry(layout, port, low, other)
                gaps[other] -= table_entry(layout, port, high, other)
            else:
                gaps[other] = bonus[port] if other == low else -bonus[port] if other == high else 0
        for i in range(len(chains)):
            odds[i] += gaps[u64(min(get(row, chains[i], width), len(gaps) - 1))]
    for i in range(len(chains)):
        if not math.isnan(odds[i]):  # which it is if both values are ruled out
            is_high = uniform(key, chains[i]) * (1 + math.exp(min(odds[i], 700.0))) < 1
            put(values, chains[i], width, low + (high - low) * (is_high & (odds[i] < np.inf)))


@helper
def _try(
    key: Any, logs: Any, support: Any, cumulative: Any, others: Any, added: Any, bonuses: Any
) -> Any:
    """An accepted value, or -1. `bonuses` holds each value's sum over the neighbours."""
    total = 0.0
    for port in range(len(others)):
        held = u64(others[port])
        if bonuses[held] > 0 and others[port] < len(logs):
            total += math.exp(logs[held] + bonuses[held]) - math.exp(logs[held])
            bonuses[held] = 0.0  # counted once, however many neighbours hold it
        added[port] = total
    if total == np.inf:
        return -1
    for attempt in range(TRIES):
        point = uniform(key, 2 * attempt) * (1 + total)
        if point >= 1:
            return others[pick(added, len(others), point - 1)]
        value = draw_weighted(support, cumulative, point)
        penalty = bonuses[u64(value)]
        if penalty >= 0 or uniform(key, 2 * attempt + 1) < math.exp(penalty):
            return np.int64(value)
    return -1


@kernel(*_ARGUMENTS, _SCRATCH)
def by_rejection(
    values: Any, heard: Any, chains: Any, width: Any, key: Any,
    logs: Any, support: Any, cumulative: Any, bonus: Any, layout: Any, zeros: Any,
) -> Any:  # fmt: skip
    """For diagonal tables, in time that does not grow with the number of values.

    Proposes from the vertex's weights plus whatever attracting neighbours add to their values,
    and lets repelling ones reject. Returns the chains in which every try failed.
    """
    degree = len(heard)
    others = np.empty(degree, np.int64)
    added = np.empty(degree)
    failed = np.empty(len(chains), np.int64)
    failures = 0
    for chain in chains:
        for port in range(degree):
            others[port] = get_heard(heard, port, chain, width)
            zeros[u64(others[port])] += bonus[port]
        value = _try(hash64(key, chain), logs, support, cumulative, others, added, zeros)
        for port in range(degree):
            zeros[u64(others[port])] = 0.0
        if value >= 0:
            put(values, chain, width, value)
        else:
            failed[failures] = chain
            failures += 1
    return failed[:failures]
