"""Event detection: sensors correct their noisy readings by talking to their neighbours.

Each reads +1 inside an event and -1 outside, plus Gaussian noise. Neighbours tend to agree, which
is an Ising prior; a reading y adds the field y / σ². So the posterior is an Ising model too, and
each sensor decides by its own marginal. The graph needs positions.

    python examples/event_detection.py [POSITIONS RADIUS]
"""

import sys

import networkx as nx
import numpy as np

import vicinal

NOISE = 1.0  # σ
COUPLING = 1.8  # shared among a sensor's links; much more, and the chains mix slowly


def detect(links: nx.Graph, readings: np.ndarray) -> np.ndarray:
    """Whether each sensor is more likely inside the event than outside."""
    beta = COUPLING * len(links) / max(2 * links.number_of_edges(), len(links))
    field = dict(zip(links, readings / NOISE**2, strict=True))
    posterior = vicinal.sample(vicinal.models.ising(links, beta, field), seed=1)
    return np.array([posterior.marginals[sensor][1] > 0.5 for sensor in links])


def main(source: str = "disk:n=120,radius=0.14", radius: str | None = None) -> None:
    links = vicinal.topology(source, radius=float(radius) if radius else None)
    x = np.array([links.nodes[sensor]["pos"][0] for sensor in links])
    inside = x < np.quantile(x, 0.4)  # a front that has crossed part of the field
    readings = np.where(inside, 1, -1) + np.random.default_rng(1).normal(0, NOISE, len(links))
    print(f"{len(links)} sensors, {inside.sum()} of them inside the event")
    print(f"wrong by their own reading: {np.count_nonzero((readings > 0) != inside)}")
    print(f"wrong by the posterior: {np.count_nonzero(detect(links, readings) != inside)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
