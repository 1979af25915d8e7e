"""Runs Vicinal's samplers and their peers in turn, checks each law, and prints medians as a table.

docs/performance.md says how to set the peers up. Rows whose peer is missing are left out.
"""

import math
import sys
from functools import partial

from compare import HERE, Row, main, ours, output_of

# The chance that an edge's ends agree. In the glass it is near (1 + tanh 0.2) / 2, as on a tree.
AGREEMENT = {"ising": 0.676, "potts": 0.0089, "glass": 0.5985}
NAMES = {"ising": "Ising", "potts": "Potts", "glass": "Ising glass"}
THRML_RATES = {"ising": 1e8, "potts": 1e7, "glass": 3e7}  # only to choose the length of a run
MIN_SWEEPS = {"ising": 16, "potts": 3, "glass": 6}  # for the law to be near its limit


def sampled(measure, model, side, chains):
    def checked():
        result, p = measure(), AGREEMENT[model]
        # Six standard errors, if five edges are worth an independent one.
        edges = min(chains * side**2, 2**22) * 2 / 5
        if abs(result["agreement"] - p) > 0.002 + 6 * math.sqrt(p * (1 - p) / edges):
            sys.exit(f"wrong law from {measure}: {result}")
        return result

    return checked


def sweeps_for(updates, model, side, chains):
    return max(int(updates / chains / side**2), MIN_SWEEPS[model])


def gibbs(model, side, chains):
    sweeps = sweeps_for(15 * THRML_RATES[model], model, side, chains)
    measure = partial(ours, "gibbs", model=model, side=side, chains=chains, sweeps=max(sweeps, 50))
    work = f"`chromatic` {NAMES[model]}, {side**2:,} vertices, {chains:,} chains"
    return work, sampled(measure, model, side, chains)


def thrml(python, model, side, chains):
    """On one core and on all, whichever is faster."""

    def measure():
        sweeps = sweeps_for(THRML_RATES[model] / 2, model, side, chains)
        script = [python, HERE / "peers/gibbs_thrml.py", model, side, chains, sweeps]
        tries = [output_of(*pinning, *script) for pinning in ([], ["taskset", "-c", "0"])]
        return max(tries, key=lambda result: result["rate"])

    return python and sampled(measure, model, side, chains)


def dwave(python, model, side):
    script = partial(
        output_of, python, HERE / "peers/gibbs_dwave.py", model, side, 2**25 // side**2
    )
    return python and sampled(script, model, side, 1)


def rows(peers):
    python = peers.python
    for model, side in [
        ("ising", 16),
        ("ising", 256),
        ("glass", 64),
        ("potts", 16),
        ("potts", 256),
    ]:
        for chains in (1, 64, 1024):
            if (model, side, chains) == ("potts", 256, 1024):  # THRML asks for 26 GB at once
                yield Row(*gibbs(model, side, chains))
                continue
            peer = thrml(python, model, side, chains)
            yield Row(*gibbs(model, side, chains), ("rate",), "THRML", peer)
    for model, side in [("ising", 16), ("ising", 256), ("glass", 64)]:
        work, measure = gibbs(model, side, 1)
        yield Row(f"{work}, against dwave", measure, ("rate",), "dwave", dwave(python, model, side))
    for model, chains in [("potts", 131072), ("ising", 1048576)]:
        peer = thrml(python, model, 16, 64)
        yield Row(*gibbs(model, 16, chains), ("rate",), "THRML, 64 chains", peer)
    million = sampled(partial(ours, "million"), "ising", 1000, 1)
    yield Row("a million vertices, one chain, 100 sweeps", million, ("seconds", "gigabytes"))
    for algorithm in ("luby-glauber", "local-metropolis"):
        measure = partial(ours, "independent", model="potts", algorithm=algorithm, chains=16384)
        work = f"`{algorithm}` independent Potts samples, call to result"
        yield Row(work, sampled(measure, "potts", 16, 16384), ("rate", "rounds"))
    for graph, beta in [
        ("torus:5x10", 0.1),
        ("torus:50x100", 0.1),
        ("torus:500x500", 0.1),
        ("complete:500", 0.001),
    ]:
        measure = partial(ours, "by_default", graph=graph, beta=beta)
        yield Row(f"defaults, Ising at {beta} on {graph}", measure, ("seconds", "rounds"))


if __name__ == "__main__":
    main(rows, __doc__)
