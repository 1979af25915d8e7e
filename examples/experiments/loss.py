"""The metrics of loss.toml, whose chains start with all spins down and are read in every round."""

import math

import numpy as np

import vicinal

BETA = 0.4  # as in loss.toml


def bias_and_mixing(result: vicinal.Samples) -> dict[str, float | None]:
    spins = 2 * result.draws - 1  # chains × rounds × vertices
    _, rounds, n = spins.shape
    late = spins[:, rounds // 2 :]
    correlation = (late * np.roll(late, 1, axis=2)).mean()
    t = math.tanh(BETA)
    exact = (t + t ** (n - 1)) / (1 + t**n)  # between neighbours, on a ring
    forgotten = np.flatnonzero(spins.mean(axis=(0, 2)) > -0.1)
    return {"bias": correlation - exact, "rounds_to_mix": forgotten[0] if len(forgotten) else None}
