"""The CPU and memory available to this process, taking container (cgroup) limits into account."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Return the number of cores that this process may run on, capped by its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min([cores, *cpu_quotas()])))


def usable_memory() -> int:
    """Return the available memory in bytes, capped by the memory limit of this process's container."""
    import psutil  # Imported here because most commands never need it.

    return min([psutil.virtual_memory().available, *memory_limits()])


def cpu_quotas(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> list[float]:
    """Return the CPU quotas, in cores, of this process's cgroup and its ancestors. Both cgroup v1 and v2 are read.

    Args:
        root: The mount point of the cgroup file system.
        membership: The file that lists this process's cgroups.
    """
    quotas = []
    for folder in _cgroup_folders("cpu", root, membership):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # With no limit, the quota is `max` or −1.
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    quotas.append(quota / period)
    return quotas


def memory_limits(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> list[int]:
    """Return the memory limits, in bytes, of this process's cgroup and its ancestors. Arguments are as in
    `cpu_quotas`.
    """
    limits = []
    for folder in _cgroup_folders("memory", root, membership):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # With no limit, the file holds `max` or a huge number.
                limits.append(int((folder / name).read_text()))
    return limits


def _cgroup_folders(controller: str, root: Path, membership: Path) -> set[Path]:
    """Return the folders that may hold this process's limits for a cgroup controller, such as `cpu`."""
    folders = {root, root / controller}
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                path = Path(group.lstrip("/"))
                folders |= {root / controllers / part for part in (path, *path.parents)}
    return folders
