"""Published files, in the folder that VICINAL_PUBLIC_DATA names, give their published counts."""

import csv
import os
from pathlib import Path

import pytest

from vicinal.topologies.loading import load

FOLDER = os.environ.get("VICINAL_PUBLIC_DATA")
if not FOLDER:
    pytest.skip("VICINAL_PUBLIC_DATA is not set", allow_module_level=True)

SOURCES = Path(FOLDER, "SOURCES.tsv").read_text(encoding="utf-8").splitlines()
GRAPHS = [row for row in csv.DictReader(SOURCES, delimiter="\t") if ".uai" not in row["file"]]


@pytest.mark.parametrize("row", GRAPHS, ids=lambda row: row["file"])
def test_counts(row):
    graph = load(Path(FOLDER, row["file"]), radius=float(row["radius"]) if row["radius"] else None)
    assert (graph.n, graph.edge_count) == (int(row["vertices"]), int(row["edges"]))
