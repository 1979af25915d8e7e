"""Models of the UAI 2014 competition, against their published marginals."""

import os
from pathlib import Path

import pytest

import vicinal
from vicinal import InputError, NotMixed, models

DATA = Path(os.environ.get("VICINAL_PUBLIC_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="VICINAL_PUBLIC_DATA is not set")


@pytest.mark.parametrize("name", ["Segmentation_12", "CSP_11", "ObjectDetection_11"])
def test_the_published_marginals(name):
    result = vicinal.sample(models.read_uai(DATA / "uai" / f"{name}.uai"), chains=4096, seed=1)
    for vertex, marginal in enumerate(models.read_mar(DATA / "uai" / f"{name}.uai.MAR")):
        assert result.marginals[vertex] == pytest.approx(marginal, abs=0.04)


@pytest.mark.parametrize("name", ["Grids_11", "DBN_11"])
def test_models_that_do_not_mix_are_refused(name):
    with pytest.raises(NotMixed, match="have not forgotten"):
        vicinal.sample(models.read_uai(DATA / "uai" / f"{name}.uai"), chains=4096, seed=1)


@pytest.mark.parametrize("name", ["CSP_12", "ChestClinic"])
def test_larger_factors_are_refused_by_name(name):
    with pytest.raises(InputError, match=r"line \d+: factor \d+ is on 3 variables"):
        models.read_uai(DATA / "uai" / f"{name}.uai")


def test_the_intel_lab_is_coloured_by_54_processes():
    model = models.coloring(vicinal.topology(DATA / "positions" / "mote_locs.txt", 7.3), 32)
    result = vicinal.sample(model, "local-metropolis", mode="process", seed=1)
    assert (result.stats["workers"], result.stats["tcp_connections"]) == (54, 138)
    assert model.feasible(result.samples).sum() == 1000
