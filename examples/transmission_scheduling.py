"""Transmission scheduling: in each slot, no two neighbours send at once.

The senders of a slot are an independent set, drawn from the hardcore model. With one fugacity for
all, crowded sensors starve. Raising the fugacity of those that send too seldom evens that out.

    python examples/transmission_scheduling.py [POSITIONS RADIUS]
"""

import sys
from typing import Any

import networkx as nx
import numpy as np

import vicinal


def schedule(links: nx.Graph, fugacity: Any, seed: int, slots: int = 2000) -> np.ndarray:
    """Slots × sensors, 1 where the sensor sends."""
    model = vicinal.models.hardcore(links, dict(zip(links, fugacity, strict=True)))
    return vicinal.sample(model, chains=slots, seed=seed).samples


def fair_schedule(links: nx.Graph, share: float, steps: int = 3) -> np.ndarray:
    """A schedule in which every sensor sends in about `share` of the slots."""
    fugacity = np.full(len(links), share)
    for step in range(steps):
        achieved = schedule(links, fugacity, seed=step).mean(axis=0)
        fugacity *= share / np.maximum(achieved, share / 4)
    return schedule(links, fugacity, seed=steps)


def describe(name: str, links: nx.Graph, sends: np.ndarray) -> None:
    column = dict(zip(links, sends.T, strict=True))
    collisions = sum(int((column[u] & column[v]).sum()) for u, v in links.edges)
    shares = sends.mean(axis=0)
    print(f"{name}: shares from {shares.min():.3f} to {shares.max():.3f}, {collisions} collisions")


def main(source: str = "disk:n=30,radius=0.25", radius: str | None = None) -> None:
    links = vicinal.topology(source, radius=float(radius) if radius else None)
    largest_clique = max(map(len, nx.find_cliques(links)))  # its members can only take turns
    describe("one fugacity", links, schedule(links, np.ones(len(links)), seed=0))
    describe("tuned", links, fair_schedule(links, share=0.65 / largest_clique))


if __name__ == "__main__":
    main(*sys.argv[1:])
