import os
import signal

import pytest
from support import PLACEMENTS

# The tests start hundreds of Pythons, which should not each compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Started in the background, pytest ignores SIGINT, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=PLACEMENTS.values(), ids=PLACEMENTS.keys())
def placement(request):
    """Options for each mode and kind of link."""
    return request.param


@pytest.fixture(params=["task", "process"])
def mode(request):
    return request.param
