import pytest

import vicinal
from vicinal import InputError, models


def medians(model, graphs, algorithm, **options):
    rows = vicinal.mixing(model, graphs, algorithm, seed=1, workers=0, links="trunk", **options)
    return [row.median for row in rows]


@pytest.mark.slow
def test_local_metropolis_is_flat_in_the_degree_and_luby_glauber_is_not():
    graphs = ["regular:n=32,d=3", "regular:n=32,d=15"]
    sparse, dense = medians("hardcore:fugacity=0.5/D", graphs, "local-metropolis")
    assert dense <= sparse + 1
    sparse, dense = medians("hardcore:fugacity=0.5/D", graphs, "luby-glauber")
    assert dense > 3 * sparse


def test_without_interaction_glauber_collects_coupons():
    """The copies meet once each of 8 vertices has been picked; the median of that is 20."""
    assert medians(lambda graph: models.ising(graph, 0), "ring:8", "glauber", trials=4000) == [20]


def test_copies_that_never_meet_have_no_median():
    assert medians("ising:beta=9", "path:3", "chromatic", max_rounds=20) == [None]


def test_twins_meet_with_fewer_colours_than_shared_random_numbers_would_need():
    assert medians("coloring:q=11", "regular:n=64,d=8", "chromatic", max_rounds=3000) != [None]


def test_hogwild_is_refused():
    with pytest.raises(InputError, match="never reaches"):
        vicinal.mixing("hardcore", "ring:4", "hogwild")


def test_a_model_needs_no_topologies():
    model = vicinal.models.hardcore("ring:6")
    options = {"algorithms": "chromatic", "seed": 1, "workers": 0}
    assert vicinal.mixing(model, **options) == vicinal.mixing(
        vicinal.models.hardcore, "ring:6", **options
    )
    with pytest.raises(vicinal.InputError, match="has its own graph"):
        vicinal.mixing(model, "ring:6")
    with pytest.raises(vicinal.InputError, match="needs topologies"):
        vicinal.mixing("hardcore")
