"""The content of a sampling run's report."""

from typing import Any

import numpy as np

from vicinal.orchestrator.sampling.result import Samples
from vicinal.reporting import content
from vicinal.reporting.content import Content, Table
from vicinal.reporting.layers import fixed_layer, vertex_layer
from vicinal.topologies.graph import Label

MOST_CHAINS = 200
MOST_VALUES = 64
MOST_CELLS = 600_000  # of the samples, and of the marginals


def sample_content(result: Samples, vertex: Label) -> Content:
    graph, settings = result.model.topology, result.settings
    data = content.graph_data(graph, vertex)
    room = max(2, MOST_CELLS // graph.n)
    states = np.asarray(result.draws[: min(MOST_CHAINS, room), 0])
    values, codes = np.unique(states, return_inverse=True)
    sample = vertex_layer("sample", values.tolist(), "Samples", dense=codes.ravel().tolist())
    q = int(result.model.sizes.max())
    marginals, modes = _marginals(result, min(q, MOST_VALUES, room))
    likeliest = fixed_layer("likeliest value", modes, "Samples")
    data |= {
        "chains": len(states),
        "layers": [
            *(layer | {"ordered": False} for layer in (sample, likeliest)),
            fixed_layer("degree", graph.degrees, "Graph"),
        ],
        "marginals": marginals,
        "edgeLayers": content.link_layers(graph, result.coins),
    }
    notes = [*graph.notes, *result.model.notes]
    if len(states) < settings.chains:
        notes.append(f"the slider has the first {len(states):,} chains; marginals use all")
    if marginals["width"] < q:
        notes.append(f"marginals are shown for the first {marginals['width']} of {q:,} values")
    rows, messages = [["algorithm", result.algorithm]], []
    if settings.networked:
        rows += content.placement_rows(result.stats)
        messages = content.message_tables(result.stats)
    return Content(
        title=f"{result.model.name} on {graph.name}",
        subtitle=f"{content.size_of(graph)}, {result.algorithm}, seed {result.seed}",
        status=result.verdict,
        tone="warning" if result.verdict == "unchecked" else "good",
        explanation=f"{result.reason[:1].upper()}{result.reason[1:]}.",
        tiles=_tiles(result),
        tables=[*messages, Table("Run", [], rows)],
        data=data,
        notes=notes,
    )


def _marginals(result: Samples, width: int) -> tuple[dict[str, Any], list[int]]:
    """Rows of `width` values for each vertex; and each vertex's likeliest value."""
    chances, errors = np.zeros((2, len(result.nodes), width))
    modes = []
    for vertex, (label, marginal) in enumerate(result.marginals.items()):
        modes.append(int(marginal.argmax()))
        chances[vertex, : len(marginal)] = marginal[:width]
        errors[vertex, : len(marginal)] = np.nan_to_num(result.standard_errors[label][:width])
    return {
        "width": width,
        "sizes": result.model.sizes.tolist(),
        "chances": chances.round(4).ravel().tolist(),
        "errors": errors.round(4).ravel().tolist() if result.settings.chains > 1 else None,
    }, modes


def _tiles(result: Samples) -> dict[str, str]:
    tiles = {"chains": f"{result.settings.chains:,}", "rounds": f"{result.rounds:,}"}
    if result.settings.draws > 1:
        tiles["draws per chain"] = f"{result.settings.draws:,}"
    tiles |= content.traffic_tiles(result.stats)
    if flips := sum(edge.flips for edge in result.coins.values()):
        passes = sum(edge.passes for edge in result.coins.values())
        tiles |= {"coin flips": f"{flips:,}", "pass rate": f"{100 * passes / flips:.3g}%"}
    return tiles
