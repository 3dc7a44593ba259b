"""The record of one start: its phases, and the host's memory through them."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from ..._shared.durations import duration
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.meminfo import read_meminfo
from ..._shared.paths import STATE
from .engine import SERVING
from .progress import say
from .release import Release

STARTS = STATE / "starts"
SAMPLE_SECONDS = 0.5


def last_start_seconds(model: str) -> float | None:
    """From the container's start to the end of the gate."""
    return sum(last_start(model).values()) or None


def last_start(model: str) -> dict[str, float]:
    """The seconds of each phase, with the gate as one. Empty unless it ended well."""
    seconds: dict[str, float] = {}
    with suppress(SparkedgeError):
        phases = (read_document(STARTS / f"{model}.json") or {}).get("phases")
        for (began, phase), (ended, _) in zip(phases, phases[1:]) if phases and phases[-1][1] == SERVING else ():
            name = phase.partition(":")[0]
            seconds[name] = seconds.get(name, 0.0) + ended - began
    return seconds


class StartTrace:
    def __init__(self, release: Release, floor_gib: float) -> None:
        self.release = release
        self.floor_gib = floor_gib
        self.memory_before = read_meminfo()
        self.forecast_available_gib = self.memory_before["MemAvailable"] - release.budget_gib
        self.phases: list[tuple[float, str]] = []
        self._samples: list[tuple[float, float, float]] = []
        self._done = threading.Event()
        last = last_start_seconds(release.name)
        self._remark = f". The last start took {duration(last)}" if last else ""

    def __enter__(self) -> StartTrace:
        threading.Thread(target=self._sample, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        document = {
            "kind": "start",
            "title": f"Start of {self.release.id}",
            "floor_gib": self.floor_gib,
            "total_gib": self.memory_before["MemTotal"],
            "forecast_available_gib": self.forecast_available_gib,
            "samples": list(self._samples),
            "phases": self.phases,
        }
        with suppress(OSError):  # A full disk must not cost the engine that has just started.
            write_document(STARTS / f"{self.release.name}.json", document)

    @property
    def lowest_available_gib(self) -> float:
        return min((available for _, available, _ in self._samples), default=self.memory_before["MemAvailable"])

    def enter(self, phase: str) -> bool:
        """Note the phase, and tell whether it is a new one."""
        if self.phases and self.phases[-1][1] == phase:
            return False
        self.phases.append((round(time.time(), 2), phase))
        say(f"{self.release.name}: {phase}", self._remark)
        return True

    def _sample(self) -> None:
        while not self._done.is_set():
            memory = read_meminfo()
            self._samples.append((round(time.time(), 2), round(memory["MemAvailable"], 3), round(memory["MemFree"], 3)))
            self._done.wait(SAMPLE_SECONDS)
