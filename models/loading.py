"""Models from text: specs such as `coloring:q=16`, and the arguments of the command line."""

import os
import re
from collections.abc import Callable
from typing import Any

from vicinal import specs
from vicinal.errors import InputError, unknown
from vicinal.models import families, quadratic
from vicinal.models.cnf import read_cnf
from vicinal.models.model import Model
from vicinal.models.uai import read_evidence, read_uai
from vicinal.topologies.graph import Topology
from vicinal.topologies.loading import is_file, load
from vicinal.topologies.text import extension, read_bytes

# Each kind's function, its required keys and its optional ones.
KINDS: dict[str, tuple[Callable[..., Model], list[str], list[str]]] = {
    "coloring": (families.coloring, ["q"], []),
    "hardcore": (families.hardcore, [], ["fugacity"]),
    "dominating-set": (families.dominating_set, [], ["fugacity"]),
    "ising": (families.ising, ["beta"], ["field"]),
    "potts": (families.potts, ["q", "beta"], []),
}
_OPENINGS = {".cnf": r"(c.*\n\s*+)*+p[ \t]+w?cnf[ \t]", ".uai": r"(MARKOV|BAYES)\s+\d+\s*\n"}


def from_spec(spec: str, graph: Any) -> Model:
    """The model that a spec such as `potts:q=4,beta=0.5` names, on this graph.

    `4D` and `0.5/D` scale with the graph's largest degree. A word names a graph attribute.
    """
    kind = specs.split(spec)[0]
    if kind not in KINDS:
        raise unknown("model", kind, KINDS)
    build, required, optional = KINDS[kind]
    topology = load(graph)
    degree = max(topology.max_degree, 1)
    converters = {
        key: _converter(whole=key == "q", degree=degree) for key in [*required, *optional]
    }
    return build(topology, **specs.arguments(spec, converters, required))


def _converter(whole: bool, degree: int) -> specs.Converter:
    def convert(text: str) -> Any:
        if scaled := re.fullmatch(r"([-+.\d][-+.\de]*)(/?)[DΔ]", text):
            value = specs.number(scaled[1])
            value = value / degree if scaled[2] else value * degree
            return round(value) if whole else value
        if whole:
            return specs.integer(text)
        is_word = text.isidentifier() and text.lower() not in ("nan", "inf", "infinity")
        return text if is_word else specs.number(text)

    return convert


def load_model(
    source: str,
    spec: str | None = None,
    *,
    evidence: str | None = None,
    radius: float | None = None,
    radio: Any = None,
    columns: Any = None,
    format: str | None = None,
) -> Model:
    """A model's file, or a spec on a topology. `evidence` is a UAI evidence file or `3=0,7=1`."""
    inline = evidence is not None and "=" in evidence and not os.path.exists(evidence)
    observed = _inline_evidence(evidence) if evidence and inline else evidence
    kind = extension(source) if format else _kind_of_file(source)
    is_whole = kind in _OPENINGS
    if is_whole and any(given is not None for given in (spec, radius, radio, columns, format)):
        others = "--model, --radius, --radio, --columns or --format"
        raise InputError(f"{source} is a whole model; it takes no {others}")
    if kind == ".uai":
        return read_uai(source, observed)
    if is_whole:
        model = read_cnf(source)
    else:
        model = _on_graph(source, spec, load(source, radius, radio, columns, format))
    if observed is not None:
        observed = read_evidence(observed) if isinstance(observed, str) else observed
        model = model.given(observed)
        model.notes.append(f"evidence on {len(observed):,} of the vertices")
    return model


def _kind_of_file(source: str) -> str:
    """The extension that it should have. Formulas are often saved as .dimacs or .txt."""
    if extension(source) not in _OPENINGS and is_file(source) and os.path.isfile(source):
        start = read_bytes(source)[:100_000].decode("utf-8-sig", "replace").lstrip()
        for kind, opening in _OPENINGS.items():
            if re.match(opening, start, re.IGNORECASE):
                return kind
    return extension(source)


def _on_graph(source: str, spec: str | None, graph: Topology) -> Model:
    if quadratic.has_energy(graph) and specs.split(spec or "ising")[0] == "ising":
        return quadratic.with_spec(graph, spec)
    if spec is None:
        raise InputError(
            f"say what to sample on {source}, such as --model coloring:q=16 "
            f"(models: {', '.join(KINDS)}), or give a .uai or .cnf file"
        )
    return from_spec(spec, graph)


def _inline_evidence(text: str) -> dict[Any, int]:
    evidence: dict[Any, int] = {}
    for part in filter(str.strip, text.split(",")):
        name, _, value = (piece.strip() for piece in part.rpartition("="))
        if not name or not re.fullmatch(r"[0-9]{1,9}", value):
            raise InputError(f"evidence: expected vertex=value, got {part!r}")
        if evidence.setdefault(specs.label(name), int(value)) != int(value):
            raise InputError(f"evidence: vertex {name} is given two values")
    return evidence
