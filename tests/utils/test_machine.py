import sys

import pytest

from elmx._utils import machine

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")

VERSION_2 = {
    "membership": "0::/slurm/job_7/step_0\n",
    "slurm/job_7/memory.max": "3000000",
    "slurm/job_7/cpu.max": "250000 100000",
    "slurm/job_7/step_0/memory.max": "max",
    "slurm/job_7/step_0/cpu.max": "max 100000",
    "slurm/job_8/memory.max": "1",
}
VERSION_1 = {
    "membership": "5:cpu,cpuacct:/job\n4:memory:/job/step\n3:cpuset:/other\n0::/\n",
    "memory/memory.limit_in_bytes": "9223372036854771712",
    "memory/job/memory.limit_in_bytes": "5000000",
    "memory/job/step/memory.limit_in_bytes": "3000000",
    "memory/other/memory.limit_in_bytes": "1",
    "cpu/cpu.cfs_quota_us": "-1",
    "cpu/cpu.cfs_period_us": "100000",
    "cpu/job/cpu.cfs_quota_us": "300000",
    "cpu/job/cpu.cfs_period_us": "100000",
}
# A container sees its own group at the root, whatever the membership says.
CONTAINER = {"membership": "0::/docker/1f\n", "memory.max": "3000000", "cpu.max": "300 100"}


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine.joblib, "cpu_count", lambda only_physical_cores: 64)
    return tmp_path


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1, CONTAINER])
def test_the_tightest_enclosing_group_sets_the_limits(cgroups, files):
    for name, text in files.items():
        (cgroups / name).parent.mkdir(parents=True, exist_ok=True)
        (cgroups / name).write_text(text)
    assert machine.usable_memory.__wrapped__() == 3_000_000
    assert machine.usable_cores.__wrapped__() == 3


def test_without_groups_ulimit_still_counts(cgroups, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (2_000_000, -1))
    assert machine.usable_memory.__wrapped__() == 2_000_000
    assert machine.usable_cores.__wrapped__() == 64
