"""Faults of the DGX Spark that its owners have reported, and the signs by which a host shows them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..._shared.meminfo import read_meminfo
from ..._shared.process import attempt
from .gpu import Gpu, gpu_facts, is_gb10

# A healthy GB10 works at 2,000 MHz or more even under the usual clock cap, and a stuck one near 800.
STUCK_BELOW_MHZ = 1100
BUSY_PERCENT = 50


def hardware_faults() -> list[str]:
    """One sentence or two for each fault that shows now. A stuck clock shows only under load."""
    gpu = gpu_facts()
    found = [broken_rdma(read_meminfo()), stuck_clock(gpu)]
    if gpu:
        found += driver_errors(_journal("--dmesg", "--since=-24h", "--grep=NVRM", "--lines=200"))
    if is_gb10(gpu):
        found.append(sudden_power_off(_journal("--boot=-1", "--lines=50")))
    return [fault for fault in found if fault]


def broken_rdma(meminfo: Mapping[str, float]) -> str | None:
    if meminfo.get("CmaFree", 0) <= meminfo.get("CmaTotal", 0):
        return None
    return (
        "CmaFree is above CmaTotal in /proc/meminfo, the sign of a kernel that breaks RDMA "
        "(NVIDIA/NV-Kernels#590). Add kho=off to the kernel's command line and reboot."
    )


def stuck_clock(gpu: Gpu | None) -> str | None:
    # Any GPU idles at a low clock, so only a busy one can be judged.
    if not gpu or not is_gb10(gpu) or (gpu.busy_percent or 0) < BUSY_PERCENT:
        return None
    if not gpu.clock_mhz or gpu.clock_mhz >= STUCK_BELOW_MHZ:
        return None
    return (
        f"The GPU is {gpu.busy_percent}% busy at only {gpu.clock_mhz} MHz. A GB10 can stick in this state, and "
        "a reboot does not clear it: shut down and unplug the power supply from the mains for a minute."
    )


def driver_errors(kernel_log: str) -> list[str]:
    found = []
    if "NV_ERR_NO_MEMORY" in kernel_log:
        found.append(
            "The NVIDIA driver ran out of memory in the last day (NV_ERR_NO_MEMORY in the kernel log), which has "
            "come before freezes (NVIDIA/open-gpu-kernel-modules#1358). Lower concurrency or max_model_len."
        )
    if codes := sorted({int(code) for code in re.findall(r"NVRM: Xid \([^)]*\): (\d+)", kernel_log)}):
        found.append(
            f"The NVIDIA driver reported Xid {', '.join(map(str, codes))} in the last day. "
            "See `journalctl --dmesg --grep=Xid` and NVIDIA's list of Xid errors."
        )
    return found


def sudden_power_off(end_of_last_boot: str) -> str | None:
    if not end_of_last_boot.strip() or re.search(r"Journal stopped|Shutting down\.", end_of_last_boot):
        return None
    return (
        "The previous boot ended without a shutdown. If the Spark went off by itself under load, the usual remedy "
        "is a clock cap: `nvidia-smi --lock-gpu-clocks=0,2200` at every boot."
    )


def _journal(*selection: str) -> str:
    return attempt("journalctl", "--quiet", "--no-pager", "--output=cat", *selection, timeout=10).stdout
