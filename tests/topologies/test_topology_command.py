import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

from vicinal.cli.commands.topology import command
from vicinal.errors import InputError
from vicinal.topologies.converting import WRITERS, convert
from vicinal.topologies.loading import load

HOSTILE = "source,target\n=1+1,</script><b>\n</script><b>,$\\frac$\n"


def vicinal(*arguments):
    line = [sys.executable, "-m", "vicinal", "topology", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def test_json_from_the_command_line(saved):
    facts = json.loads(vicinal(saved("1 0 0\n2 1 0\n3 5 0\n"), "--radius", 1, "--json").stdout)
    assert [facts[key] for key in ("vertices", "edges", "components", "isolated")] == [3, 1, 2, 1]


def test_bad_input_exits_with_2(saved):
    done = vicinal(saved("source,target\n1,\n"))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("line 2: target is empty; it should name a vertex\n")


def test_the_summary_says_what_was_merged(saved, capsys):
    command(str(saved("1 2\n2 1\n2 2\n")))
    summary = capsys.readouterr().out
    for fact in ("2 vertices, 1 edge", "merged 1 repeated edge", "dropped 1 self-loop"):
        assert fact in summary


def test_odd_names_stay_text(saved, tmp_path):
    source = saved(HOSTILE)
    command(str(source), out=tmp_path / "out.csv", draw=tmp_path / "out.svg")
    assert "\n'=1+1," in (tmp_path / "out.csv").read_text()
    assert load(tmp_path / "out.csv").labels == load(source).labels
    assert "</script>" not in (tmp_path / "out.svg").read_text()


def test_a_drawing_with_delivery_rates(tmp_path):
    command("disk:n=20,radius=60,side=100", radio="log-distance", draw=tmp_path / "net.png")
    assert (tmp_path / "net.png").read_bytes().startswith(b"\x89PNG")


def test_no_file_is_overwritten_unasked(saved, tmp_path):
    source, other = saved("1 2\n"), saved("precious", "other.csv")
    (tmp_path / "alias.csv").symlink_to(source)
    with pytest.raises(InputError, match="is the input"):
        command(str(source), out=tmp_path / "alias.csv", force=True)
    with pytest.raises(InputError, match="--force"):
        command(str(source), out=other)
    assert (source.read_text(), other.read_text()) == ("1 2\n", "precious")
    command(str(source), out=other, force=True)
    assert other.read_text() == "source,target\n1,2\n"


@pytest.mark.parametrize("extension", [".json", ".graphml", ".gml", ".json.gz"])
def test_rich_formats_keep_everything(tmp_path, rates, capsys, extension):
    spec, radio, out = "disk:n=20,radius=60,side=200", "log-distance", tmp_path / f"g{extension}"
    command(spec, radio=radio, out=out)
    original, copy = load(spec, radio=radio), load(out)
    assert rates(copy) == rates(original)
    assert all(attrs.items() <= copy.attrs[v].items() for v, attrs in original.attrs.items())
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_keeps_weighted_edges(saved, extension):
    graph = load(saved("1 2 0.5\n2 3 1e-07\n"))
    content, lost = convert(graph, Path(f"g{extension}"))
    assert load(saved(content, f"g{extension}")).edge_attrs == graph.edge_attrs
    assert lost == []


def test_networkx_reads_what_is_written(saved, tmp_path):
    source = str(saved(HOSTILE))
    for name, read in [("g.gml", nx.read_gml), ("g.graphml", nx.read_graphml)]:
        command(source, out=tmp_path / name)
        assert list(read(tmp_path / name)) == load(source).labels


@pytest.mark.parametrize(
    ("source", "name", "loss"),
    [
        ("disk:n=5,radius=2", "g.csv", "vertex attributes: pos, x, y"),
        ("gnp:n=30,p=0.02", "g.csv", "vertices with no edge"),
        ("ring:3", "g.col", "names: they are now 1 to 3"),
        (nx.Graph([(1, 2, {"delivery": 0.5})]), "g.mtx", "the delivery rates"),
        (nx.grid_2d_graph(2, 2), "g.graphml", "name or type of 4 vertices"),
        (nx.Graph([(1, 2, {"tags": [1]})]), "g.gml", "type or value of edge attributes: tags"),
    ],
)
def test_losses_are_reported(source, name, loss):
    assert loss in "\n".join(convert(load(source), Path(name))[1])


def test_losses_are_warnings(tmp_path, capsys):
    command("disk:n=5,radius=2", out=tmp_path / "g.csv")
    assert "does not keep vertex attributes" in capsys.readouterr().err


def test_nothing_is_written_that_would_not_read_back(tmp_path):
    with pytest.raises(InputError, match="would not read back"):
        command("path:1", out=tmp_path / "g.csv")
    assert list(tmp_path.iterdir()) == []
