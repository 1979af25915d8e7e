import pytest
from support import PLACEMENTS


@pytest.fixture(params=PLACEMENTS.values(), ids=PLACEMENTS.keys())
def placement(request):
    """Options for each mode and kind of link."""
    return request.param


@pytest.fixture(params=["task", "process"])
def mode(request):
    return request.param
