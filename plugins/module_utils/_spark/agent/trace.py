"""The record of one start: its phases, and the host's memory through them."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

from ..._shared.durations import duration
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.meminfo import read_meminfo
from ..._shared.model.wire import Wire
from ..._shared.paths import RUNTIME, STATE
from .engine import SERVING
from .progress import say
from .release import Release

STARTS = STATE / "starts"
TRIALS = RUNTIME / "trials"
SAMPLE_SECONDS = 0.5


def last_start_seconds(model: str) -> float | None:
    """From the container's start to the end of the gate."""
    return sum(last_start(model).values()) or None


def last_start(model: str, is_trial: bool = False) -> dict[str, float]:
    """The seconds of each phase, with the gate as one. Empty unless it ended well."""
    seconds: dict[str, float] = {}
    phases = _last_good_trace(model, is_trial).get("phases", [])
    for (began, phase), (ended, _) in zip(phases, phases[1:]):
        name = phase.partition(":")[0]
        seconds[name] = seconds.get(name, 0.0) + ended - began
    return seconds


def last_start_gib(model: str, is_trial: bool) -> float | None:
    """How far the host's available memory fell."""
    available = [sample[1] for sample in _last_good_trace(model, is_trial).get("samples", [])]
    return available[0] - min(available) if available else None


def _last_good_trace(model: str, is_trial: bool) -> Wire:
    with suppress(SparkedgeError):
        trace = read_document(_file(model, is_trial)) or {}
        if trace.get("phases") and trace["phases"][-1][1] == SERVING:
            return trace
    return {}


def _file(model: str, is_trial: bool) -> Path:
    return (TRIALS if is_trial else STARTS) / f"{model}.json"


class StartTrace:
    def __init__(self, release: Release, floor_gib: float, is_trial: bool = False) -> None:
        self._file = _file(release.name, is_trial)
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
            write_document(self._file, document)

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
