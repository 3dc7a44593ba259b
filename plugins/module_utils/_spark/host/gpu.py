"""The GPU, as nvidia-smi reports it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._shared.process import attempt

FIELDS = "name,driver_version,memory.total,memory.free,clocks.sm,clocks.max.sm,utilization.gpu"
GB10 = re.compile(r"\bGB10\b|JMJWOA")  # NVIDIA/NemoClaw#4658 has the second name


@dataclass(frozen=True)
class Gpu:
    """A figure that the GPU does not report is None. A GB10 has no VRAM of its own."""

    name: str
    driver: str
    count: int
    vram_gib: float | None
    vram_free_gib: float | None
    clock_mhz: int | None
    max_clock_mhz: int | None
    busy_percent: int | None


def gpu_facts() -> Gpu | None:
    """The first GPU, or None where the driver does not answer."""
    return parse_gpus(ask_driver())


def gpu_ready() -> bool:
    """Whether the driver answers. Early in a boot it does not, and an engine that starts then fails."""
    return gpu_facts() is not None


def ask_driver() -> str:
    """One line for each GPU, or nvidia-smi's complaint."""
    result = attempt("nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv,noheader,nounits", timeout=20)
    return (result.stdout or result.stderr).strip()


def parse_gpus(output: str) -> Gpu | None:
    rows = [[cell.strip() for cell in line.split(",")] for line in output.splitlines()]
    gpus = [row for row in rows if len(row) == len(FIELDS.split(",")) and row[1][:1].isdigit()]
    if not gpus:
        return None
    name, driver, *figures = gpus[0]
    total_mib, free_mib, clock, max_clock, busy = (int(cell) if cell.isdigit() else None for cell in figures)
    if GB10.search(name):  # Its memory is the host's, whatever total it reports.
        total_mib = None
    vram_gib = round(total_mib / 1024, 2) if total_mib else None
    vram_free_gib = round(free_mib / 1024, 2) if total_mib and free_mib is not None else None
    return Gpu(name, driver, len(gpus), vram_gib, vram_free_gib, clock, max_clock, busy)


def is_gb10(gpu: Gpu | None) -> bool:
    return gpu is not None and bool(GB10.search(gpu.name))
