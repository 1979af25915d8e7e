"""How well irregular graphs are split: the share of edges cut, and the heaviest part's load."""

import networkx as nx
import numpy as np

from vicinal.orchestrator.deploy.placement import cut_share, partition
from vicinal.topologies.loading import load

power_law = nx.barabasi_albert_graph(6000, 2, seed=1)
power_law.add_edges_from((0, v) for v in range(1, 6000, 4))
GRAPHS = {"power law with a hub": power_law, "unit disk": "disk:n=20000,radius=0.013"}

print("| graph | largest degree | workers | edges cut | by chance | heaviest over mean |")
print("|---|---|---|---|---|---|")
for name, source in GRAPHS.items():
    graph = load(source)
    for workers in (2, 8):
        parts = partition(graph, workers, vertex_weight=1)
        loads = np.bincount(parts, graph.degrees + 1)
        cuts = f"{cut_share(graph, parts):.1%} | {1 - 1 / workers:.1%}"
        size = f"{name}, {graph.n:,} vertices | {graph.max_degree:,}"
        print(f"| {size} | {workers} | {cuts} | {loads.max() / loads.mean():.3f} |")
