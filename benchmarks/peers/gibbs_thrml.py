"""Checkerboard Gibbs sampling on a 16 x 16 torus in THRML. Arguments: model, chains, sweeps."""

import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import thrml
from thrml import Block, models

SIDE, COLORS = 16, 16
model, chains, sweeps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
grid = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
tails = np.tile(grid.ravel(), 2)
heads = np.concatenate([np.roll(grid, 1, axis).ravel() for axis in (0, 1)])
nodes = [thrml.SpinNode() if model == "ising" else thrml.CategoricalNode() for _ in grid.flat]
black = np.indices(grid.shape).sum(axis=0) % 2 == 1


def block(vertices):
    return Block([nodes[vertex] for vertex in vertices])


classes = [block(grid[black]), block(grid[~black])]
if model == "ising":
    edges = [(nodes[u], nodes[v]) for u, v in zip(tails, heads, strict=True)]
    fields, couplings = jnp.zeros(len(nodes)), jnp.ones(len(edges))
    energy = models.IsingEBM(nodes, edges, fields, couplings, jnp.array(0.3))
    program, values, dtype = models.IsingSamplingProgram(energy, classes, []), 2, bool
else:
    tables = jnp.broadcast_to(-2.0 * jnp.eye(COLORS), (len(tails), COLORS, COLORS))
    factor = models.SquareCategoricalEBMFactor([block(tails), block(heads)], tables)
    conditionals = [models.CategoricalGibbsConditional(COLORS)] * 2
    spec = thrml.BlockGibbsSpec(classes, [])
    program = thrml.FactorSamplingProgram(spec, conditionals, [factor], [])
    values, dtype = COLORS, np.uint8

schedule = thrml.SamplingSchedule(n_warmup=sweeps, n_samples=1, steps_per_sample=1)
starts = np.random.default_rng(0).integers(values, size=(2, chains, len(nodes) // 2))
arguments = (
    jax.random.split(jax.random.key(0), chains),
    list(map(jnp.asarray, starts.astype(dtype))),
)


def chain(key, start):
    return thrml.sample_states(key, program, schedule, start, [], [Block(nodes)])[0][0]


compiled = jax.jit(jax.vmap(chain)).lower(*arguments).compile()
started = time.perf_counter()
states = np.asarray(compiled(*arguments))
rate = len(nodes) * chains * sweeps / (time.perf_counter() - started)
print(json.dumps({"rate": rate, "agreement": float(np.mean(states[:, tails] == states[:, heads]))}))
