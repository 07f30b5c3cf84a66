"""How much of this machine the arena may use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a lower CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min([cores, *cpu_quotas()])))


def cpu_quotas(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> list[float]:
    """The CPU limits, in cores, of this process's control group and those above it, in version 1 or 2 of cgroups."""
    folders = {root, root / "cpu"}
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                path = Path(group.lstrip("/"))
                folders |= {root / controllers / part for part in (path, *path.parents)}
    quotas = []
    for folder in folders:
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # With no limit, the quota is `max` or −1.
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    quotas.append(quota / period)
    return quotas
