"""Published files, in the folder that VICINAL_PUBLIC_DATA names, give their published counts."""

import csv
import os
from pathlib import Path

import pytest
from support import offered

from vicinal.errors import InputError
from vicinal.topologies.loading import load

FOLDER = os.environ.get("VICINAL_PUBLIC_DATA")
if not FOLDER:
    pytest.skip("VICINAL_PUBLIC_DATA is not set", allow_module_level=True)

SOURCES = Path(FOLDER, "SOURCES.tsv").read_text(encoding="utf-8").splitlines()
GRAPHS = [row for row in csv.DictReader(SOURCES, delimiter="\t") if ".uai" not in row["file"]]


@pytest.mark.parametrize("row", GRAPHS, ids=lambda row: row["file"])
def test_counts(row):
    """At most after the first option that a refusal shows."""
    path, radius = Path(FOLDER, row["file"]), float(row["radius"]) if row["radius"] else None
    try:
        graph = load(path, radius)
    except InputError as refusal:
        graph = load(path, radius, **offered(refusal)[0])
    assert (graph.n, graph.edge_count) == (int(row["vertices"]), int(row["edges"]))
