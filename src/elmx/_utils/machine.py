"""How many cores and how much memory this process may use."""

from __future__ import annotations

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import joblib

_MEMBERSHIP, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of its ancestors, whose limits all hold."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            # Version 2 has one tree, and names no controllers. Version 1 has a tree for each.
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                tree = _CGROUP_ROOT / (controllers and controller)
                yield from (tree / folder for folder in (group, *group.parents))


@cache
def usable_cores(physical: bool = True) -> int:
    limits = [joblib.cpu_count(only_physical_cores=physical)]
    # joblib reads the quota of the outermost group only.
    for folder in _cgroups("cpu"):
        quota = _words(folder / "cpu.max") or (
            _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        )
        if len(quota) == 2 and quota[0].isdigit():
            limits.append(math.ceil(int(quota[0]) / int(quota[1])))
    return max(1, min(limits))


@cache
def usable_memory() -> float:
    """In bytes: the least of the installed memory, ``ulimit -v`` and the control groups' limits."""
    if sys.platform == "win32":
        # MEMORYSTATUSEX is 64 bytes. It starts with its own size, and then has the total.
        status = (ctypes.c_uint64 * 8)(64)
        return status[1] if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else math.inf
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    for folder in _cgroups("memory"):
        words = _words(folder / "memory.max") + _words(folder / "memory.limit_in_bytes")
        limits += map(int, filter(str.isdigit, words))
    return min(limits)
