"""Gibbs sweeps of one chain in dwave-samplers. Arguments: model, side, sweeps."""

import json
import sys

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from instances import instance

model, sweeps = instance(sys.argv[1], int(sys.argv[2])), int(sys.argv[3])
energy = dimod.BQM.from_numpy_vectors(
    np.zeros(model.n), (model.tails, model.heads, -model.couplings), 0, "SPIN"
)
drawn = SimulatedAnnealingSampler().sample(
    energy,
    num_reads=1,
    beta_schedule_type="custom",
    beta_schedule=[1.0],
    num_sweeps_per_beta=sweeps,
    proposal_acceptance_criteria="Gibbs",
    seed=1,
)
states = drawn.record.sample[:, np.argsort(list(drawn.variables))]
rate = model.n * sweeps / (drawn.info["timing"]["sampling_ns"] / 1e9)
print(json.dumps({"rate": rate, "agreement": model.agreement(states)}))
