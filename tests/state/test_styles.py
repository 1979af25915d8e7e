"""Programs of every style give one result in every placement, each in a launcher of its own."""

import random

import program_styles as styles
import pytest
from support import PLACEMENTS


def drawn(seed):
    """The first four programs have every style between them."""
    names = list(styles.STYLES)
    random.Random(seed // 4).shuffle(names)
    return names[seed % 4 :: 4]


SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 40))]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_placement_gives_process_modes_result(seed, tmp_path):
    script = styles.write_program(tmp_path, seed, drawn(seed))
    results = {name: styles.result(script, **options) for name, options in PLACEMENTS.items()}
    assert results == dict.fromkeys(PLACEMENTS, results["process"])


def test_these_programs_do_show_shared_state(tmp_path):
    script = styles.write_program(tmp_path, 0, ["list"])
    assert styles.result(script, workers=0, allow_shared=["L"]) != styles.result(script, workers=0)
