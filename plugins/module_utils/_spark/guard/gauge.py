"""The host's memory, now and over the last minute."""

from __future__ import annotations

import os
import re
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

HISTORY_S = 60
HISTORY_STEP_S = 0.1
KIB_PER_GIB = 1024**2
_AVAILABLE = re.compile(rb"MemAvailable:\s*(\d+) kB")
_FREE = re.compile(rb"MemFree:\s*(\d+) kB")


class Sample(NamedTuple):
    time: float
    available_gib: float
    free_gib: float


class Gauge:
    """Reads two lines of meminfo, up to a hundred times a second, where `read_meminfo` parses all of it."""

    def __init__(self, meminfo: Path) -> None:
        self._meminfo = os.fspath(meminfo)
        self._history: deque[Sample] = deque(maxlen=round(HISTORY_S / HISTORY_STEP_S))

    def read(self) -> Sample | None:
        """None if there is no figure just now, as when a replayed file is being rewritten."""
        try:
            descriptor = os.open(self._meminfo, os.O_RDONLY)
            try:
                text = os.read(descriptor, 4096)
            finally:
                os.close(descriptor)
        except OSError:
            return None
        available, free = _AVAILABLE.search(text), _FREE.search(text)
        if not available:
            return None
        sample = Sample(time.time(), int(available[1]) / KIB_PER_GIB, int(free[1]) / KIB_PER_GIB if free else 0.0)
        if not self._history or abs(sample.time - self._history[-1].time) >= HISTORY_STEP_S:
            self._history.append(sample)
        return sample

    def minute_up_to(self, last: Sample) -> list[Sample]:
        return [*(sample for sample in self._history if 0 < last.time - sample.time <= HISTORY_S), last]
