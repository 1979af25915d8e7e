"""Ising models from the energies of dimod's COO files and of .qubo files."""

import os
from numbers import Real

from vicinal import specs
from vicinal.errors import InputError
from vicinal.models.families import ising
from vicinal.models.model import Model
from vicinal.topologies.graph import Topology
from vicinal.topologies.loading import load
from vicinal.wording import quoted


def read_ising(path: str | os.PathLike[str], beta: float = 1.0, format: str | None = None) -> Model:
    """The law exp(-beta · energy) of a COO or .qubo file: low energy is likely, as in dimod.

    Value 1 is the spin +1, or the bit 1. A COO file that does not state its `vartype` needs the
    `format` `coo-spin` or `coo-binary`.
    """
    graph = load(path, format=format)
    if not has_energy(graph):
        raise InputError(f"{path} is neither a COO file nor a .qubo file")
    if not isinstance(beta, Real):
        raise InputError(f"beta must be a number, got {quoted(beta)}")
    return _model(graph, float(beta))


def has_energy(graph: Topology) -> bool:
    return graph.graph_attrs.get("vartype") in ("SPIN", "BINARY")


def with_spec(graph: Topology, spec: str | None) -> Model:
    """An `ising` spec can give such a file nothing but its inverse temperature."""
    try:
        given = specs.arguments(spec or "ising", {"beta": specs.number})
    except InputError:
        raise InputError(
            f"{graph.name} has its own couplings and fields. Give --model ising:beta=1 for the law "
            "exp(-energy), as in dimod, or --model ising:beta=-1 for exp(+energy)"
        ) from None
    return _model(graph, given.get("beta", 1.0))


def _model(graph: Topology, beta: float) -> Model:
    # A bit is (spin + 1) / 2, so a product of two bits also has a share in both their fields.
    are_bits, labels = graph.graph_attrs["vartype"] == "BINARY", graph.labels
    linear = [graph.attrs.get(v, {}).get("linear", 0) / (1 + are_bits) for v in range(graph.n)]
    couplings = {}
    for u, v in graph.edges.tolist():
        bias = graph.edge_attrs.get((u, v), {}).get("quadratic", 0) / (4 if are_bits else 1)
        couplings[labels[u], labels[v]] = -beta * bias
        if are_bits:
            linear[u] += bias
            linear[v] += bias
    model = ising(graph, couplings, {v: -beta * h for v, h in zip(labels, linear, strict=True)})
    factor = ", up to a constant factor" if are_bits else ""
    model.notes.append(f"weights exp({-beta:g} * the file's energy){factor}")
    return model
