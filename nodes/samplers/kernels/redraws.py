"""Redraws from the conditional, one chain at a time, for tables of any shape."""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u64

from vicinal.nodes.samplers.kernels.basics import (
    REDRAW,
    REJECTION,
    draw_weighted,
    get,
    get_heard,
    hash64,
    logs_of,
    pick,
    ports_of,
    put,
    round_key,
    support_of,
    table_entry,
    uniform,
)
from vicinal.nodes.samplers.kernels.conditionals import (
    add_factors,
    exponentiate,
    log_weights,
    place_at,
)
from vicinal.nodes.samplers.kernels.jit import INT, INTS, OWN, ROWS, SCRATCH, WORDS, helper, kernel

TRIES = 8


@kernel(OWN, WORDS, ROWS, INTS, INT, INT, SCRATCH)
def by_weights(
    own: Any, values: Any, heard: Any, chains: Any, width: Any, round: Any, zeros: Any
) -> None:
    """Computes the whole conditional."""
    key, support, weights = round_key(own, round, REDRAW), support_of(own), np.empty(own.allowed)
    for chain in chains:
        log_weights(own, heard, chain, width, support, zeros, weights)
        total = exponentiate(weights)
        if total:
            put(values, chain, width, support[u64(place_at(weights, uniform(key, chain) * total))])


@kernel(OWN, WORDS, ROWS, INTS, INT, INT)
def by_odds(own: Any, values: Any, heard: Any, chains: Any, width: Any, round: Any) -> None:
    """For a vertex with two allowed values, where only their odds matter."""
    key, logs, support = round_key(own, round, REDRAW), logs_of(own), support_of(own)
    low, high = support[0], support[1]
    odds, pair = np.empty(len(chains)), np.empty(2)
    odds[:] = logs[low] - logs[high]
    for port in ports_of(own):
        if not (port.address or port.bonus):
            continue
        row, gaps = heard[port.row], np.empty(port.last_other + 1)
        for other in range(len(gaps)):
            if port.address:
                gaps[other] = table_entry(port, low, other) - table_entry(port, high, other)
            else:
                gaps[other] = port.bonus if other == low else -port.bonus if other == high else 0
        for i in range(len(chains)):
            odds[i] += gaps[u64(min(get(row, chains[i], width), len(gaps) - 1))]
    for i in range(len(chains) if own.factor_count else 0):
        pair[0] = pair[1] = 0.0
        add_factors(own, heard, chains[i], width, support, pair)
        odds[i] += pair[0] - pair[1]
    for i in range(len(chains)):
        if not math.isnan(odds[i]):  # which it is if both values are ruled out
            is_high = uniform(key, chains[i]) * (1 + math.exp(min(odds[i], 700.0))) < 1
            put(values, chains[i], width, low + (high - low) * (is_high & (odds[i] < np.inf)))


@helper
def _try(own: Any, key: Any, others: Any, added: Any, bonuses: Any) -> Any:
    """An accepted value, or -1. `bonuses` holds each value's sum over the neighbours."""
    total, logs = 0.0, logs_of(own)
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
        value = draw_weighted(own, point)
        penalty = bonuses[u64(value)]
        if penalty >= 0 or uniform(key, 2 * attempt + 1) < math.exp(penalty):
            return np.int64(value)
    return -1


@kernel(OWN, WORDS, ROWS, INTS, INT, INT, SCRATCH)
def by_rejection(
    own: Any, values: Any, heard: Any, chains: Any, width: Any, round: Any, zeros: Any
) -> Any:
    """For diagonal tables, in time that does not grow with the number of values.

    Proposes from the vertex's weights plus whatever attracting neighbours add to their values,
    and lets repelling ones reject. Returns the chains in which every try failed.
    """
    key, ports, degree = round_key(own, round, REJECTION), ports_of(own), own.degree
    others = np.empty(degree, np.int64)
    added = np.empty(degree)
    failed = np.empty(len(chains), np.int64)
    failures = 0
    for chain in chains:
        for port in range(degree):
            others[port] = get_heard(heard, ports[port].row, chain, width)
            zeros[u64(others[port])] += ports[port].bonus
        value = _try(own, hash64(key, chain), others, added, zeros)
        for port in range(degree):
            zeros[u64(others[port])] = 0.0
        if value >= 0:
            put(values, chain, width, value)
        else:
            failed[failures] = chain
            failures += 1
    return failed[:failures]
