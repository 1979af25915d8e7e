"""A picture of a graph."""

import io
import warnings

import numpy as np

from vicinal.errors import InputError
from vicinal.topologies.drawing.layout import has_positions, layout
from vicinal.topologies.graph import Topology
from vicinal.wording import counted

PICTURES = (".png", ".svg", ".pdf")
MAX_DRAWN = 500_000  # vertices and edges together
MAX_LABELLED = 100


def draw(graph: Topology, extension: str) -> bytes:
    """The content of a picture file. Edges with delivery rates show their weaker direction."""
    if graph.n + graph.edge_count > MAX_DRAWN:
        raise InputError(
            f"{graph.name} is too large to draw: over {MAX_DRAWN:,} vertices and edges"
        )
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    points = layout(graph)
    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.add_subplot()
    width = float(np.clip(25 / np.sqrt(graph.edge_count + 1), 0.15, 1.2))
    lines = LineCollection(list(points[graph.edges]), linewidths=width, colors="#8a94a0", zorder=1)
    if graph.delivery is not None:
        weaker = np.minimum(graph.delivery, graph.delivery[graph.opposite])
        lines.set(color=None, array=weaker[graph.owners < graph.indices], cmap="viridis_r")
        lines.set_clim(0, 1)
        figure.colorbar(lines, ax=axes, shrink=0.6, label="delivery rate, weaker direction")
    axes.add_collection(lines)
    axes.scatter(points[:, 0], points[:, 1], s=np.clip(6000 / graph.n, 1, 50), c="#1f5fa8", lw=0)
    if graph.n <= MAX_LABELLED:
        for label, (x, y) in zip(graph.labels, points, strict=True):
            axes.annotate(
                str(label)[:24],
                (x, y),
                (4, 4),
                textcoords="offset points",
                size=8,
                parse_math=False,
            )
    counts = f"{counted(graph.n, 'vertex')}, {counted(graph.edge_count, 'edge')}"
    axes.set_title(f"{graph.name}: {counts}", parse_math=False)
    axes.set_aspect("equal", adjustable="datalim")
    axes.axis("on" if has_positions(graph) else "off")
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format=extension.lstrip("."), dpi=130)
    return picture.getvalue()
