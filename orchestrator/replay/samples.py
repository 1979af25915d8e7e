"""Replays a sampling run, whose folder keeps the samples and no messages."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vicinal import faults
from vicinal.errors import InputError, NotMixed, RunFailed
from vicinal.orchestrator.records.folder import PathLike, read_manifest
from vicinal.orchestrator.replay.differences import Difference, Replay
from vicinal.orchestrator.sampling.ensemble import Progress
from vicinal.orchestrator.sampling.result import Samples
from vicinal.orchestrator.sampling.sample import sample_with
from vicinal.orchestrator.sampling.storage import SAMPLER_VERSION, load_samples, sampler_version

_COMPARED = "every sample, the verdict, the coins and the number of messages"


def replay_samples(path: PathLike, step: Any, options: dict[str, Any]) -> Replay:
    old = load_samples(path)
    if sampler_version(read_manifest(path)) != SAMPLER_VERSION:
        raise InputError(
            f"{path} was sampled by an older Vicinal, in which a seed gave other samples, so it "
            "cannot be replayed by this one. Its samples are as good as they were, and it still "
            "opens and reports"
        )
    try:
        new = sample_again(path, step=step, **{k: v for k, v in options.items() if v is not None})
    except (NotMixed, RunFailed) as error:
        place = getattr(error, "round", old.rounds), getattr(error, "vertex", None)
        difference = Difference(*place, "the failure", "none", str(error).partition("\n")[0])
        return Replay(difference, old.rounds, _COMPARED, error=error)
    return Replay(_difference(old, new), old.rounds, _COMPARED, run=new)


def _difference(old: Samples, new: Samples) -> Difference | None:
    if (old.verdict, old.rounds) != (new.verdict, new.rounds):
        verdicts = (f"{side.verdict} at round {side.rounds:,}" for side in (old, new))
        return Difference(min(old.rounds, new.rounds), None, "the verdict", *verdicts)
    for draw in range(old.draws.shape[1]):
        then, now = old.draws[:, draw], new.draws[:, draw]
        if (differing := then != now).any():
            vertex = int(differing.any(axis=0).argmax())
            chain = int(np.argmax(differing[:, vertex]))
            values = str(then[chain, vertex]), str(now[chain, vertex])
            what = f"its value in chain {chain}"
            return Difference(old.rounds + draw * old.thin, old.nodes[vertex], what, *values)
    for edge in {**old.coins, **new.coins}:
        flips = [tuple(side.coins.get(edge, (0, 0))) for side in (old, new)]
        if flips[0] != flips[1]:
            what = f"its flips and passes with {', '.join(map(repr, edge[1:]))}"
            return Difference(old.rounds, edge[0], what, str(flips[0]), str(flips[1]))
    for counter in ("sent", "delivered", "dropped"):
        counts = f"{old.stats[counter]:,}", f"{new.stats[counter]:,}"
        if counts[0] != counts[1]:
            return Difference(old.rounds, None, f"the messages {counter}", *counts)
    return None


def sample_again(
    path: str | os.PathLike[str],
    out: Path | None = None,
    progress: Progress | None = None,
    step: Any = None,
    **network: Any,
) -> Samples:
    """The same model, options and seed. `network` overrides options such as `mode` or `workers`.

    `step` takes the place of a chain of the user's own.
    """
    old = load_samples(path)
    stored = dict(old.settings.network)
    tampered = len(read_manifest(path)["network"]["faults"]) > len(stored["faults"])
    if tampered and "faults" not in network:
        raise InputError(f"{path} ran with a Tamper function, which it cannot hold; give faults")
    if network.keys() & {"mode", "workers", "links"}:  # the old placement may clash with the new
        stored |= {"mode": None, "workers": None, "links": None}
    if faults.radio_switch(network.get("radio")):
        stored["faults"] = faults.without_radio(stored["faults"])
    if step is not None and (old.settings.chain.built_in or not old.settings.networked):
        raise InputError(f"{path} holds samples of {old.algorithm}, so its replay takes no program")
    if not old.settings.networked:  # it has no placement to change
        network = {name: value for name, value in network.items() if name == "seed"}
    settings = replace(old.settings, algorithm=step or old.algorithm, network=stored | network)
    return sample_with(old.model, settings, old.init, out, progress)
