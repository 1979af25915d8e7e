"""`vicinal topology`: describe, draw or convert a graph."""

import os
import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from vicinal.cli import options
from vicinal.cli.output import print_json, print_summary
from vicinal.errors import InputError, unknown
from vicinal.wording import counted

Draw = Annotated[Path | None, Option(metavar="FILE", help="Draw it as .png, .svg or .pdf.")]
Out = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Save it as .json, .graphml, .gml, .csv, .tsv, .txt, .mtx or .col; add .gz to pack.",
    ),
]
Force = Annotated[bool, Option("--force", help="Let --out replace a file, though not the input.")]


def command(
    source: options.Source,
    radius: options.Radius = None,
    radio: options.Radio = None,
    columns: options.Columns = None,
    format: options.Format = None,
    draw: Draw = None,
    out: Out = None,
    force: Force = False,
    json: options.Json = False,
) -> None:
    """Describe a graph and how it was read; draw it, or convert it to another format."""
    from vicinal.topologies.converting import convert
    from vicinal.topologies.drawing import picture
    from vicinal.topologies.loading import as_heard, load
    from vicinal.topologies.structure import describe
    from vicinal.topologies.writing import write_whole

    for target in filter(None, [draw, out]):
        _check_target(target, Path(os.path.expanduser(source)))
    if out and out.exists() and not force:
        raise InputError(f"{out} exists; give --force to replace it")
    if draw and draw.suffix.lower() not in picture.PICTURES:
        raise InputError(f"{draw}: {unknown('extension', draw.suffix, picture.PICTURES)}")
    graph = as_heard(load(source, radius, radio, columns, format), radio)
    facts, files = describe(graph), {}
    if out:
        files[out], lost = convert(graph, out)
        facts.update(out=str(out), lost=lost)
    if draw:
        files[draw] = picture.draw(graph, draw.suffix.lower())
        facts["drawing"] = str(draw)
    for path, content in files.items():
        write_whole(path, content)
    if json:
        print_json(facts)
    else:
        print_summary(_rows(facts))
    for loss in facts.get("lost", ()):
        print(f"warning: {out} does not keep {loss}", file=sys.stderr)


def _check_target(target: Path, source: Path) -> None:
    if os.path.exists(target) and os.path.exists(source) and target.samefile(source):
        raise InputError(f"{target} is the input; choose another name")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")


def _rows(facts: dict[str, Any]) -> dict[str, str]:
    counts = f"{counted(facts['vertices'], 'vertex')}, {counted(facts['edges'], 'edge')}"
    components = f"{facts['components']:,}"
    if facts["components"] > 1:
        largest = counted(facts["largest_component"], "vertex")
        components += f"; the largest has {largest}; {facts['isolated']:,} isolated"
    rows = {
        "graph": f"{facts['name']}: {counts}",
        "components": components,
        "degree": "{min:,} to {max:,}, mean {mean:,.2f}".format(**facts["degree"]),
        "delivery": facts["delivery"]
        and "{min:.3f} to {max:.3f}, mean {mean:.3f}".format(**facts["delivery"]),
        "vertex attributes": textwrap.fill(", ".join(facts["vertex_attributes"]), 78),
        "edge attributes": textwrap.fill(", ".join(facts["edge_attributes"]), 78),
        "notes": "\n".join(facts["notes"]),
        "saved": facts.get("out"),
        "drawn": facts.get("drawing"),
    }
    return {name: text for name, text in rows.items() if text}
