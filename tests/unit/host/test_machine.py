"""The GPU reader, the preflight and the hardware faults."""

import json
import shutil
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.host import faults, gpu, preflight

# Real output of the reader's query, from an H100 with driver 580.178.04.
H100 = "NVIDIA H100 80GB HBM3, 580.178.04, 81559, 81079, 1980, 1980, 0\n"
# Composed from owners' reports that a GB10 gives [N/A] for memory (rossumai/nvgpu#37).
GB10 = "NVIDIA GB10, 580.95.05, [N/A], [N/A], {clock}, 3003, {busy}\n"
NO_DRIVER = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
MISMATCH = "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.178\n"


def gb10(clock=2411, busy=0):
    return gpu.parse_gpus(GB10.format(clock=clock, busy=busy))


def test_a_discrete_gpu_has_vram(programs):
    programs("nvidia-smi", H100)
    assert gpu.gpu_ready()
    assert asdict(gpu.gpu_facts()) == {
        "name": "NVIDIA H100 80GB HBM3",
        "driver": "580.178.04",
        "count": 1,
        "vram_gib": 79.65,
        "vram_free_gib": 79.18,
        "clock_mhz": 1980,
        "max_clock_mhz": 1980,
        "busy_percent": 0,
    }


def test_a_gb10_has_none():
    assert (gb10().vram_gib, gb10().vram_free_gib, gb10().clock_mhz) == (None, None, 2411)


def test_warnings_between_the_rows_are_not_gpus():
    assert gpu.parse_gpus(f"{H100}WARNING: infoROM is corrupted at gpu 0000:01:00.0\n{H100}").count == 2


@pytest.mark.parametrize("output", ["", NO_DRIVER, MISMATCH, "No devices were found\n"])
def test_a_complaint_means_not_ready(programs, output):
    programs("nvidia-smi", output, status=9)
    assert not gpu.gpu_ready()


@pytest.fixture
def spark(programs, tmp_path):
    """A sound host; each keyword replaces a part of `docker info`."""

    def make(**changes):
        info = {
            "ServerVersion": "28.3.3",
            "DockerRootDir": str(tmp_path),
            "Runtimes": {"runc": {}},
            "ClientInfo": {"Plugins": [{"Name": "buildx", "Version": "v0.26"}, {"Name": "compose", "Version": "v5.0"}]},
        }
        return programs("docker", json.dumps({**info, **changes}))

    programs("nvidia-smi", H100)
    programs("nvidia-container-runtime-hook")
    return make


def test_a_sound_host_costs_one_question_to_docker(spark):
    calls = spark()
    assert preflight.problems(gpu=True) == []
    assert calls.read_text() == "info --format {{json .}}\n"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"ServerVersion": "", "ServerErrors": ["Cannot connect to the Docker daemon"]}, "Cannot connect"),
        ({"ClientInfo": {"Plugins": None}}, "Compose v2"),
        ({"ClientInfo": {"Plugins": [{"Name": "compose", "Version": "1.29.2"}]}}, "Compose v2"),
        ({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}, "snap"),
        ({"host": {"buildahVersion": "1.33"}}, "Podman"),
    ],
)
def test_each_fault_of_docker_gets_one_message(spark, changes, expected):
    spark(**changes)
    [problem] = preflight.problems(gpu=True)
    assert expected in problem


def test_a_full_disk_is_named(spark, tmp_path, monkeypatch):
    spark()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2**29))
    [problem] = preflight.problems(gpu=False)
    assert f"{tmp_path} has 0.5 GiB free" in problem


def test_the_toolkit_and_driver_matter_only_with_a_gpu(spark, programs, tmp_path):
    spark()
    (tmp_path / "bin/nvidia-container-runtime-hook").unlink()
    programs("nvidia-smi", MISMATCH, status=18)
    toolkit, driver = preflight.problems(gpu=True)
    assert "nvidia-container-toolkit" in toolkit
    assert "Reboot" in driver
    assert preflight.problems(gpu=False) == []


def test_a_bare_host_hears_of_everything_at_once(programs):
    docker, driver = preflight.problems(gpu=True)
    assert "never installs or replaces Docker" in docker
    assert "nvidia-smi is not installed" in driver


@pytest.mark.parametrize(
    ("clock", "busy", "stuck"), [(799, 96, True), (208, 0, False), (2184, 96, False), ("[N/A]", 96, False)]
)
def test_a_low_clock_is_a_fault_only_under_load(clock, busy, stuck):
    assert bool(faults.stuck_clock(gb10(clock, busy))) is stuck


def test_the_kernel_that_breaks_rdma_is_recognised():
    """NVIDIA/NV-Kernels#590"""
    assert "kho=off" in faults.broken_rdma({"CmaTotal": 0, "CmaFree": 0.12})
    assert faults.broken_rdma({"CmaTotal": 0.125, "CmaFree": 0.12}) is None
    assert faults.broken_rdma({}) is None


def test_the_journal_shows_driver_errors_and_a_power_cut(programs):
    programs("nvidia-smi", GB10.format(clock=2411, busy=0))
    programs("journalctl", "NVRM: Out of memory [NV_ERR_NO_MEMORY]\nNVRM: Xid (PCI:000f:01:00): 119, pid=7\n")
    memory, xid, power = faults.hardware_faults()
    assert "NV_ERR_NO_MEMORY" in memory
    assert "Xid 119 " in xid
    assert "clock cap" in power


@pytest.mark.parametrize("journal", ["", "Shutting down.\nJournal stopped\n"])
def test_a_first_boot_and_a_clean_shutdown_are_no_faults(programs, journal):
    programs("nvidia-smi", GB10.format(clock=2411, busy=0))
    programs("journalctl", journal)
    assert faults.hardware_faults() == []


@pytest.mark.parametrize(("name", "vram_gib"), [("GB10", None), ("JMJWOA-Generic-GPU", None), ("GB100", 120)])
def test_a_gb10s_memory_is_the_hosts_whatever_it_reports(name, vram_gib):
    assert gpu.parse_gpus(f"NVIDIA {name}, 580.95.05, 122880, 1000, 208, 3003, 0").vram_gib == vram_gib
