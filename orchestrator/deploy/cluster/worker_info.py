"""What a Dask worker has to offer, and whether a run can use it."""

import resource
import sys
from importlib.metadata import version
from typing import Any

from vicinal.errors import InputError

WorkerInfo = dict[str, Any]  # a plain dict, which any version can read


def survey(dask_worker: Any) -> WorkerInfo:
    """Runs on the worker."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return {
        "versions": _versions(),
        "threads": dask_worker.state.nthreads,
        "open_files": sys.maxsize if hard == resource.RLIM_INFINITY else hard,
    }


def check_versions(name: str, theirs: WorkerInfo) -> None:
    for package, ours in _versions().items():
        if (other := theirs["versions"].get(package)) != ours:
            raise InputError(
                f"the Dask worker {name} has {package} {other}, and this process has {ours}; "
                "install the same version on both"
            )


def _versions() -> dict[str, str]:
    """Pickled code needs the same Python and cloudpickle, and the same draws the same numpy."""
    series = {name: ".".join(version(name).split(".")[:2]) for name in ("cloudpickle", "numpy")}
    return {"Python": "{}.{}".format(*sys.version_info), "vicinal": version("vicinal"), **series}
