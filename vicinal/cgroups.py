"""The limits that Linux's control groups, v1 or v2, put on this process: those of a container."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path

_SELF = Path("/proc/self")
_MEMORY_FILES = [  # the limit, the use, and the prefix of the lines that count sub-groups too
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]
_CPU_FILES = [["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]]
_UNLIMITED = 2**62  # v1 says nearly 2**63
_NO_LIMIT = (OSError, ValueError)  # a file is missing, or says "max"


def free_memory() -> float:
    """In bytes. Cached files count as free, since the kernel drops them when it has to."""
    free = math.inf
    for group in _groups(_SELF, "memory"):
        for limit, use, prefix in _MEMORY_FILES:
            with suppress(*_NO_LIMIT):
                if (most := int(_read(group, limit))) > _UNLIMITED:
                    continue
                room = most - int(_read(group, use))
                stats = dict(map(str.split, _read(group, "memory.stat").splitlines()))
                cached = (int(stats.get(f"{prefix}{k}_file", 0)) for k in ("active", "inactive"))
                free = min(free, max(room + sum(cached), 0))
    return free


def cores() -> float:
    """The processor time that it may use in each second, rounded up."""
    allowed = math.inf
    for group in _groups(_SELF, "cpu"):
        for names in _CPU_FILES:
            with suppress(*_NO_LIMIT):
                quota, period = map(int, " ".join(_read(group, n) for n in names).split())
                if quota > 0:
                    allowed = min(allowed, math.ceil(quota / period))
    return allowed


def _read(group: Path, name: str) -> str:
    """Every run reads a dozen, and pathlib takes three times as long."""
    with open(f"{group}/{name}", "rb", buffering=0) as file:
        return file.read().decode()


@cache
def _groups(process: Path, controller: str) -> list[Path]:
    """The folders of this process's group and of those above it, whose limits hold too."""
    try:
        memberships = [x.split(":", 2) for x in (process / "cgroup").read_text().splitlines()]
        mounts = [x for x in (process / "mountinfo").read_text().splitlines() if " - cgroup" in x]
    except (OSError, ValueError):
        return []
    groups = []
    paths = {name: Path(path) for _, names, path in memberships for name in names.split(",")}
    for _, _, _, root, point, *_, kind, _, options in (mount.split(" ") for mount in mounts):
        path = paths.get("" if kind == "cgroup2" else controller)
        if path and (kind == "cgroup2" or controller in options.split(",")):
            below = path.relative_to(root) if path.is_relative_to(root) else Path()
            groups += [Path(point, part) for part in (below, *below.parents)]
    return groups
