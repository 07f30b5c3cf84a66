"""How much of this machine the arena may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a lower CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min([cores, *cpu_quotas()])))


def usable_memory() -> int:
    """The bytes of memory that are available, or fewer if this process's container has a lower limit."""
    import psutil  # Most commands never need it.

    return min([psutil.virtual_memory().available, *memory_limits()])


def cpu_quotas(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> list[float]:
    """The CPU limits, in cores, of this process's control group and those above it, in version 1 or 2 of cgroups."""
    quotas = []
    for folder in _cgroup_folders("cpu", root, membership):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # With no limit, the quota is `max` or −1.
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    quotas.append(quota / period)
    return quotas


def memory_limits(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> list[int]:
    """The memory limits, in bytes, of this process's control group and those above it."""
    limits = []
    for folder in _cgroup_folders("memory", root, membership):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # With no limit, it is `max` or a huge number.
                limits.append(int((folder / name).read_text()))
    return limits


def _cgroup_folders(controller: str, root: Path, membership: Path) -> set[Path]:
    folders = {root, root / controller}
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                path = Path(group.lstrip("/"))
                folders |= {root / controllers / part for part in (path, *path.parents)}
    return folders
