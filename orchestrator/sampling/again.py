"""Repeats the sampling run in a folder."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from vicinal.errors import InputError
from vicinal.orchestrator.records.folder import read_manifest
from vicinal.orchestrator.sampling.ensemble import Progress
from vicinal.orchestrator.sampling.folder import load_samples
from vicinal.orchestrator.sampling.result import Samples
from vicinal.orchestrator.sampling.sample import sample_with


def sample_again(
    path: str | os.PathLike[str],
    out: Path | None = None,
    progress: Progress | None = None,
    **network: Any,
) -> Samples:
    """The same model, options and seed. `network` overrides options such as `mode` or `workers`."""
    old = load_samples(path)
    stored = dict(old.settings.network)
    tampered = len(read_manifest(path)["network"]["faults"]) > len(stored["faults"])
    if tampered and "faults" not in network:
        raise InputError(f"{path} ran with a Tamper function, which it cannot hold; give faults")
    if network.keys() & {"mode", "workers", "links"}:  # the old placement may clash with the new
        stored |= {"mode": None, "workers": None, "links": None}
    settings = replace(old.settings, network=stored | network)
    return sample_with(old.model, settings, old.init, out, progress)
