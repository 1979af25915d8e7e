"""The metrics of partition.toml."""

from statistics import mean

import vicinal


def delivery(run: vicinal.Run) -> dict[str, float]:
    """The share of the vertices that the flood reached, and the mean rounds that it took."""
    latencies = [receipt["latency"] for receipt in run.results.values() if receipt]
    return {"delivery": len(latencies) / run.topology.n, "latency": mean(latencies)}
