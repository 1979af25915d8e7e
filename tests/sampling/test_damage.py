"""Sampling folders that were changed after they were written."""

import json
import shutil

import numpy as np
import pytest
from support import ROOT

import vicinal
from vicinal import InputError, models
from vicinal.orchestrator.sampling.storage import load_samples


@pytest.fixture(params=["new", "released"])
def folder(request, tmp_path):
    if request.param == "released":
        return shutil.copytree(ROOT / "tests/recording/format1/sample", tmp_path / "a")
    options = {"chains": 4, "rounds": 6, "init": [0, 1, 0], "seed": 1, "workers": 0}
    model = models.coloring("path:3", 5)
    return vicinal.sample(model, "local-metropolis", out=tmp_path / "a", **options).folder


@pytest.mark.parametrize("change", [lambda x: 8198, lambda x: (x + 1) % 5], ids=["wild", "likely"])
def test_an_altered_sample_is_refused(folder, change):
    samples = np.load(folder / "samples.npy")
    samples[0, 0] = change(samples[0, 0])
    np.save(folder / "samples.npy", samples)
    with pytest.raises(InputError, match=r"samples\.npy is damaged"):
        load_samples(folder)


@pytest.mark.parametrize("name", ["model.npz", "samples.npy", "coins.npy", "faults.msgpack"])
def test_a_flipped_bit_is_refused_by_name_or_changes_nothing(folder, name):
    def content():
        stored = load_samples(folder)
        return stored.samples.tolist(), stored.coins, models.exact(stored.model).law.tolist()

    before, good, refused = content(), (folder / name).read_bytes(), 0
    for place in range(0, len(good), 3):
        damaged = bytearray(good)
        damaged[place] ^= 1 << place % 8
        (folder / name).write_bytes(damaged)
        try:
            assert content() == before
        except InputError as error:
            assert name in str(error)
            refused += 1
    assert refused
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        load_samples(folder)


@pytest.mark.parametrize("field", ["verdict", "rounds", "options", "coins", "stats", "network"])
@pytest.mark.parametrize("value", [None, {"x": 1}])
def test_a_damaged_manifest_is_refused_by_name(folder, field, value):
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | {field: value}))
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        vicinal.report(folder)
