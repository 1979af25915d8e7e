"""Channel assignment: sensors that could interfere choose different radio channels.

Two sensors interfere if they hear each other or a third hears both, so an assignment is a proper
colouring of the square of the link graph. Sampling gives many assignments, all equally likely, to
hop through; the built-in `coloring` gives one, and tends to need fewer channels.

    python examples/channel_assignment.py [POSITIONS RADIUS]
"""

import sys

import networkx as nx
import numpy as np

import vicinal

CHANNELS = 16  # as 802.15.4 has at 2.4 GHz


def hopping_sequence(interference: nx.Graph, hops: int = 200) -> vicinal.Samples:
    """Row t holds every sensor's channel in time slot t."""
    channels = max(CHANNELS, max(degree for _, degree in interference.degree) + 2)
    return vicinal.sample(vicinal.models.coloring(interference, q=channels), chains=hops, seed=1)


def main(source: str = "disk:n=30,radius=0.2", radius: str | None = None) -> None:
    links = vicinal.topology(source, radius=float(radius) if radius else None)
    interference = nx.power(links, 2)
    print(f"{len(links)} sensors, {interference.number_of_edges()} pairs that could interfere")

    fixed = vicinal.run(interference, "coloring", seed=1)
    used = len(set(fixed.results.values()))
    print(f"one fixed assignment: {used} channels, found in {fixed.stats['rounds']} rounds")

    sequence = hopping_sequence(interference)
    channel = dict(zip(sequence.nodes, sequence.samples.T, strict=True))
    clashes = sum(np.count_nonzero(channel[u] == channel[v]) for u, v in interference.edges)
    hops, channels = len(sequence.samples), len(np.unique(sequence.samples))
    print(f"a sequence of {hops} hops over {channels} channels: {clashes} clashes")
    print(f"{sequence.verdict} after {sequence.rounds} rounds")


if __name__ == "__main__":
    main(*sys.argv[1:])
