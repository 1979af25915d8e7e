"""Chromatic Gibbs sampling in THRML. Arguments: model, side, chains, sweeps."""

import json
import sys
import time

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import thrml
from instances import BETA, COLORS, instance
from thrml import Block, models

model, side, chains, sweeps = sys.argv[1], *map(int, sys.argv[2:])
n, tails, heads, couplings = given = instance(model, side)
nodes = [thrml.CategoricalNode() if model == "potts" else thrml.SpinNode() for _ in range(n)]
graph = nx.empty_graph(n)
graph.add_edges_from(zip(tails.tolist(), heads.tolist(), strict=True))
colors = nx.greedy_color(graph, "smallest_last") if model == "glass" else nx.bipartite.color(graph)
members = [[v for v in range(n) if colors[v] == color] for color in sorted(set(colors.values()))]


def block(vertices):
    return Block([nodes[vertex] for vertex in vertices])


classes = list(map(block, members))
if model != "potts":
    edges = [(nodes[u], nodes[v]) for u, v in zip(tails, heads, strict=True)]
    energy = models.IsingEBM(nodes, edges, jnp.zeros(n), jnp.asarray(couplings), jnp.array(1.0))
    program, values, dtype = models.IsingSamplingProgram(energy, classes, []), 2, bool
else:
    tables = jnp.broadcast_to(BETA[model] * jnp.eye(COLORS), (len(tails), COLORS, COLORS))
    factor = models.SquareCategoricalEBMFactor([block(tails), block(heads)], tables)
    conditionals = [models.CategoricalGibbsConditional(COLORS)] * 2
    spec = thrml.BlockGibbsSpec(classes, [])
    program = thrml.FactorSamplingProgram(spec, conditionals, [factor], [])
    values, dtype = COLORS, np.uint8

schedule = thrml.SamplingSchedule(n_warmup=sweeps, n_samples=1, steps_per_sample=1)
rng = np.random.default_rng(0)
starts = [
    jnp.asarray(rng.integers(values, size=(chains, len(own))).astype(dtype)) for own in members
]
arguments = jax.random.split(jax.random.key(0), chains), starts


def chain(key, start):
    return thrml.sample_states(key, program, schedule, start, [], [Block(nodes)])[0][0]


compiled = jax.jit(jax.vmap(chain)).lower(*arguments).compile()
started = time.perf_counter()
states = np.asarray(compiled(*arguments))
rate = len(nodes) * chains * sweeps / (time.perf_counter() - started)
print(json.dumps({"rate": rate, "agreement": given.agreement(states)}))
