"""Declared coordinate systems, such as the `crs` of OSMnx's graphs, looked up by pyproj."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.wording import quoted

DEGREES = "EPSG:4326"

_MAX_DISTORTION = 0.01


def is_geographic(system: Any) -> bool:
    return bool(_look_up(system).is_geographic)


def measurable(points: NDArray[np.float64], system: Any) -> tuple[NDArray[np.float64], bool]:
    """The points in metres or, if the system is in degrees or distorts lengths, in degrees.

    The second value says that they are degrees.
    """
    import pyproj

    found = _look_up(system)
    if found.is_geographic:
        return points, True
    if found.is_projected:
        projection = pyproj.Proj(found)
        east, north = projection(points[:, 0], points[:, 1], inverse=True)
        at = np.flatnonzero(np.isfinite(east))[:1]
        for factors in (projection.get_factors(east[i], north[i]) for i in at):
            scales = np.array([factors.meridional_scale, factors.parallel_scale])
            if np.abs(scales - 1).max() > _MAX_DISTORTION:  # as web maps do
                return np.column_stack([east, north, points[:, 2]]), True
    metres = found.axis_info[0].unit_conversion_factor
    return points * (metres, metres, 1), False


def _look_up(system: Any) -> Any:
    import pyproj

    try:
        return pyproj.CRS.from_user_input(system)
    except (pyproj.exceptions.CRSError, ValueError, TypeError):
        raise InputError(
            f"unknown coordinate system {quoted(system)}; crs takes a code such as {DEGREES}"
        ) from None
