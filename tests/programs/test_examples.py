"""The worked examples, each run as a script on a positions file."""

import re
import runpy
import sys

import pytest
from support import ROOT

import vicinal


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    def run(name, side, radius):
        rows = [f"m{i},{10 * (i // side)},{10 * (i % side)}\n" for i in range(side * side)]
        path = tmp_path / "field.csv"
        path.write_text("id,x,y\n" + "".join(rows))
        monkeypatch.setattr(sys, "argv", [name, str(path), str(radius)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_channels_never_clash_within_two_hops(script):
    output = script("channel_assignment.py", side=3, radius=10)
    assert "9 sensors, 26 pairs" in output  # 12 links, 8 diagonals and 6 pairs in line
    assert "over 16 channels: 0 clashes" in output


def test_tuning_evens_out_a_schedule_without_collisions(script):
    output = script("transmission_scheduling.py", side=3, radius=15)
    plain, tuned = re.findall(r"from (\S+) to (\S+), 0 collisions", output)
    assert float(plain[1]) / float(plain[0]) > 5
    assert float(tuned[1]) / float(tuned[0]) < 2


def test_the_posterior_beats_each_sensors_own_reading(script):
    own, posterior = map(int, re.findall(r"wrong .*: (\d+)", script("event_detection.py", 8, 10)))
    assert posterior < own


@pytest.mark.parametrize("name", ["loss", "partition"])
def test_the_example_experiments_show_what_their_page_says(name, tmp_path):
    folder = ROOT / "examples" / "experiments"
    (tmp_path / f"{name}.py").write_text((folder / f"{name}.py").read_text())
    text = re.sub(r"seeds = \d+", "seeds = 1", (folder / f"{name}.toml").read_text())
    text = re.sub(r"(loss|last_cut_round) = \[.*, (.*)\]", r"\1 = [0, \2]", text)
    (tmp_path / "short.toml").write_text(text)
    rows = vicinal.sweep(tmp_path / "short.toml").rows
    if name == "loss":
        clean, keep, _, stale = rows
        assert max(abs(clean["bias"]), abs(keep["bias"])) < 0.02 < -stale["bias"]
        assert clean["rounds_to_mix"] < stale["rounds_to_mix"] < keep["rounds_to_mix"]
    else:
        delivery = {(row["params.repeats"], row["last_cut_round"]): row["delivery"] for row in rows}
        assert (delivery[8, 0], delivery[8, 20]) == (1, 0.5)
