from contextlib import ExitStack

import pytest
from cluster.harness import Dask, loopback


@pytest.fixture(scope="session")
def dask(tmp_path_factory):
    """Two workers of one thread. The first has a nanny, which makes its process daemonic."""
    with ExitStack() as cleanup:
        dask = Dask(tmp_path_factory.mktemp("dask"), cleanup)
        dask.start_worker(loopback(2), "--nanny")
        dask.start_worker(loopback(3), "--no-nanny")
        yield dask.ready()
