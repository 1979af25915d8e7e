"""Models of the UAI 2014 competition, against their published marginals."""

import os
from pathlib import Path

import pytest

import vicinal
from vicinal import NotMixed, models

DATA = Path(os.environ.get("VICINAL_PUBLIC_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="VICINAL_PUBLIC_DATA is not set")


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(DATA.glob("uai/*.uai.MAR")), ids=lambda file: file.stem)
def test_the_published_marginals(file):
    model = models.read_uai(file.with_suffix(""))
    result, truth = vicinal.sample(model, chains=4096, seed=1), models.exact(model)
    for vertex, marginal in enumerate(models.read_mar(file)):
        assert result.marginals[vertex] == pytest.approx(marginal, abs=0.04)
        assert truth.marginals[vertex] == pytest.approx(marginal, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Segmentation_12", "CSP_12", "ObjectDetection_11"])
def test_models_that_mix_are_right_over_the_network(name):
    result = vicinal.sample(models.read_uai(DATA / "uai" / f"{name}.uai"), "chromatic", seed=1)
    assert result.check().passed


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Grids_11", "DBN_11"])
def test_models_that_do_not_mix_are_refused_over_the_network(name):
    with pytest.raises(NotMixed, match="twins had not met"):
        vicinal.sample(models.read_uai(DATA / "uai" / f"{name}.uai"), "chromatic", seed=1)


def test_a_bayesian_network_sums_to_one():
    truth = models.exact(models.read_uai(DATA / "uai" / "ChestClinic.uai"))
    assert truth.partition == pytest.approx(1)


def test_the_intel_lab_is_coloured_by_54_processes():
    model = models.coloring(vicinal.topology(DATA / "positions" / "mote_locs.txt", 7.3), 32)
    result = vicinal.sample(model, "local-metropolis", mode="process", seed=1)
    assert (result.stats["workers"], result.stats["tcp_connections"]) == (54, 138)
    assert model.feasible(result.samples).sum() == 1000
