"""Where samples are kept: memory or a mapped file during a run, and then a folder."""

import csv
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import faults
from vicinal.errors import InputError
from vicinal.limits import require_memory, size_text
from vicinal.models.archive import load_tables, save_tables
from vicinal.models.model import Model, checked_states
from vicinal.models.tables import Integers
from vicinal.models.uai import write_mar
from vicinal.orchestrator.records import folder
from vicinal.orchestrator.results.coins import EdgeCoins, Flips
from vicinal.orchestrator.sampling import integrity
from vicinal.orchestrator.sampling.result import Samples
from vicinal.orchestrator.sampling.settings import Settings, checked_init
from vicinal.plain import cell

# Of the folder's own content, and of the way in which a seed gives samples. 0.1.0 wrote 1.
SAMPLER_VERSION = 2
MAX_BYTES_IN_MEMORY = 256 * 2**20
MAX_LISTED_VALUES = 256  # for a vertex with more, the CSV lists only the values that were drawn


def allocate_draws(chains: int, draws: int, n: int, out: Path | None) -> NDArray[np.int32]:
    """An array of chains × draws × vertices, in which one vertex's draw is contiguous.

    Signed and wide, so that users' arithmetic, such as `2 * samples - 1`, does not wrap around.
    """
    shape, size = (chains, draws, n), 4 * chains * draws * n
    if draws == 1 or size <= MAX_BYTES_IN_MEMORY:
        require_memory(f"sampling {chains:,} chains on {n:,} vertices", size + 64 * chains)
        return np.empty(shape, np.int32, order="F")
    # Beside the run folder if there is one, since the temporary folder may itself be memory.
    parents = out.resolve().parents if out else [Path(tempfile.gettempdir())]
    folder = next(parent for parent in parents if parent.exists())
    needed, free = size * (2 if out else 1), shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{draws:,} draws of {chains:,} chains need {size_text(needed)} in {folder}, "
            f"and {size_text(free)} is free"
        )
    with tempfile.TemporaryFile(dir=folder) as file:  # the mapping outlives it
        return np.memmap(file, np.int32, "w+", shape=shape, order="F")


def describe(result: Samples) -> dict[str, Any]:
    """The run's manifest, which is also what `vicinal sample --json` prints."""
    model, settings = result.model, result.settings
    network = {name: value for name, value in settings.network.items() if name != "cluster"}
    network |= {"seed": result.seed, "faults": list(map(str, network["faults"]))}
    own = {name: value for name, value in vars(settings).items() if name != "network"}
    own["algorithm"] = result.algorithm
    return {
        "kind": "sample",
        "sampler_version": SAMPLER_VERSION,
        "model": model.name,
        "model_notes": model.notes,
        "topology": model.topology.name,
        "notes": model.topology.notes,
        "vertices": model.topology.n,
        "edges": model.topology.edge_count,
        "algorithm": result.algorithm,
        "chains": settings.chains,
        "draws": settings.draws,
        "thin": result.thin,
        "seed": result.seed,
        "rounds": result.rounds,
        "verdict": result.verdict,
        "reason": result.reason,
        "coins": {
            "flips": sum(edge.flips for edge in result.coins.values()),
            "passes": sum(edge.passes for edge in result.coins.values()),
        },
        "stats": result.stats,
        "options": own,
        "network": network,
        "numpy": np.__version__,
        "nodes": result.nodes,
    }


def save_samples(path: Path, result: Samples) -> Path:
    manifest = describe(result)

    def write(stage: Path) -> None:
        graph = result.model.topology
        folder.save_topology(stage, graph)
        save_tables(stage / "model.npz", result.model)
        np.save(stage / "samples.npy", result.samples)
        if result.init is not None:
            np.save(stage / "init.npy", result.init)
        if result.coins:
            counts = [result.coins.get(scope, (0, 0)) for scope in _scopes(result.model)]
            np.save(stage / "coins.npy", counts)
        # A spec cannot spell every label, and nothing but a pickle could hold a function.
        planned = [f for f in result.settings.network["faults"] if f.kind in faults.KINDS]
        folder.write_value(stage / "faults.msgpack", [(f.kind, f.arguments) for f in planned])
        write_mar(stage / "marginals.MAR", graph.n, result.marginals.values())
        _write_marginals(stage / "marginals.csv", result)
        manifest["checksums"] = integrity.checksums(stage)

    return folder.publish(path, manifest, write)


def load_samples(path: str | os.PathLike[str]) -> Samples:
    """The result in a folder that `sample` wrote. The samples are mapped, not read."""
    path = Path(path)
    manifest = folder.read_manifest(path)
    if manifest.get("kind") != "sample":
        raise InputError(f"{path} holds the run of a program, not samples")
    file = path / folder.MANIFEST
    if (version := sampler_version(manifest)) not in range(1, SAMPLER_VERSION + 1):
        raise InputError(
            f"{file} has sampler version {version!r}, and this Vicinal reads up to "
            f"{SAMPLER_VERSION}; upgrade Vicinal"
        )
    with integrity.refusing_damage(file):
        integrity.require_fields(manifest)
        integrity.require_unaltered(path, manifest)
    graph = folder.load_topology(path)
    with integrity.refusing_damage(path / "faults.msgpack"):
        planned = folder.read_value(path / "faults.msgpack")
        network = {"faults": [faults.KINDS[kind](**given) for kind, given in planned]}
    with integrity.refusing_damage(file):
        settings = Settings(**manifest["options"], network=manifest["network"] | network)
    with integrity.refusing_damage(path / "model.npz"):
        model = load_tables(path / "model.npz", graph, manifest["model"], manifest["model_notes"])
    with integrity.refusing_damage(path / "samples.npy"):
        samples = np.load(path / "samples.npy", mmap_mode="r")
        shape = (settings.chains, *[settings.draws][: settings.draws > 1], graph.n)
        if samples.shape != shape or samples.dtype.kind != "i":
            raise ValueError(f"it should hold whole numbers in the shape {shape}")
        checked_states(samples, graph, model.sizes, "its values")
    result = Samples(
        model=model,
        settings=settings,
        init=_load_init(path / "init.npy", model, settings.chains),
        samples=samples,
        coins=_load_coins(path / "coins.npy", model, manifest["coins"]),
        folder=path,
        **{key: manifest[key] for key in ("rounds", "thin", "verdict", "reason", "stats", "seed")},
    )
    if "checksums" not in manifest:
        integrity.require_marginals(path, result.marginals.values())
    return result


def sampler_version(manifest: dict[str, Any]) -> Any:
    return manifest.get("sampler_version", 1)


def _load_init(file: Path, model: Model, chains: int) -> Integers | None:
    with integrity.refusing_damage(file):
        return checked_init(model, np.load(file), chains) if file.exists() else None


def _load_coins(file: Path, model: Model, totals: dict[str, int]) -> EdgeCoins:
    if not totals["flips"]:
        return EdgeCoins()
    with integrity.refusing_damage(file):
        counts = np.load(file)
        if counts.sum(axis=0).tolist() != [totals["flips"], totals["passes"]]:
            raise ValueError(f"its counts do not add up to those in {folder.MANIFEST}")
        rows = zip(_scopes(model), counts.tolist(), strict=True)
        return EdgeCoins((edge, Flips(*row)) for edge, row in rows if row[0])


def _scopes(model: Model) -> list[tuple[Any, ...]]:
    """Of all that may have a coin: the edges, and the factors as the chains see them."""
    factors = dict.fromkeys(scope for scope, _ in model.factors and model.folded.factors)
    scopes = [*model.topology.edges.tolist(), *factors]
    return [tuple(model.topology.labels[vertex] for vertex in scope) for scope in scopes]


def _write_marginals(path: Path, result: Samples) -> None:
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["vertex", "value", "probability", "standard_error"])
        for label, marginal in result.marginals.items():
            errors = result.standard_errors[label]
            for value in np.flatnonzero((marginal > 0) | (len(marginal) <= MAX_LISTED_VALUES)):
                error = "" if np.isnan(errors[value]) else f"{errors[value]:.3g}"
                writer.writerow([cell(label), value, f"{marginal[value]:.9g}", error])
