"""Refuse at once what the machine cannot hold, before it starts to swap."""

from decimal import Decimal

import psutil

from vicinal.errors import InputError


def require_memory(what: str, needed_bytes: int) -> None:
    """Raise an `InputError` with the estimate if `what` needs more memory than is available."""
    available = psutil.virtual_memory().available
    if needed_bytes > available:
        raise InputError(
            f"{what} needs about {size_text(needed_bytes)} of memory, "
            f"and {size_text(available)} is available"
        )


def size_text(size: int) -> str:
    """A number of bytes as people read it, such as `1.5 GiB`."""
    value = Decimal(int(size))  # an estimate may be too large for a float
    for unit in ("B", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if value < 1024:
            return f"{value:.1f}".removesuffix(".0") + f" {unit}"
        value /= 1024
    return f"{value:.3g} EiB"
