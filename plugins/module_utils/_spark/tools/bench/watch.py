"""What the host goes through while a load runs."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ...._shared.meminfo import MEMINFO, read_meminfo
from ...host.faults import stuck_clock
from ...host.gpu import gpu_facts

TICK_SECONDS = 0.2
TICKS_A_GPU_READING = 25


@dataclass
class Extremes:
    lowest_available_gib: float
    stuck_clock: str | None = None


@contextmanager
def watching(gpu: bool, meminfo: Path = MEMINFO) -> Iterator[Extremes]:
    seen, done = Extremes(read_meminfo(meminfo)["MemAvailable"]), threading.Event()

    def sample() -> None:
        for tick in count():
            seen.lowest_available_gib = min(seen.lowest_available_gib, read_meminfo(meminfo)["MemAvailable"])
            if gpu and tick % TICKS_A_GPU_READING == 0:
                seen.stuck_clock = seen.stuck_clock or stuck_clock(gpu_facts())
            if done.wait(TICK_SECONDS):
                return

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield seen
    finally:
        done.set()
        sampler.join()
