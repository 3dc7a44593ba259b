"""Bytes, rate and time left, in one line."""

from __future__ import annotations

from collections import deque

from ..._shared.durations import duration

_WINDOW_SECONDS = 20


class Meter:
    def __init__(self, activity: str, total: int, done: int, now: float) -> None:
        self._activity, self._total = activity, total
        self._samples = deque([(now, done)])
        self._advanced_at = now

    def record(self, done: int, now: float) -> None:
        if done != self._samples[-1][1]:
            self._advanced_at = now
        self._samples.append((now, done))
        while now - self._samples[1][0] > _WINDOW_SECONDS:
            self._samples.popleft()

    @property
    def idle_seconds(self) -> float:
        return self._samples[-1][0] - self._advanced_at

    def __str__(self) -> str:
        (then, before), (now, done) = self._samples[0], self._samples[-1]
        rate = max(done - before, 0) / (now - then) if now > then else 0
        left = f"{duration((self._total - done) / rate)} left" if rate else "time left unknown"
        percent = 100 * done // max(self._total, 1)
        return f"{self._activity} {percent}%, {amount(done)} of {amount(self._total)}, {amount(rate)}/s, {left}"


def amount(size: float) -> str:
    for unit, scale in (("TiB", 1024**4), ("GiB", 1024**3), ("MiB", 1024**2), ("KiB", 1024)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} B"
