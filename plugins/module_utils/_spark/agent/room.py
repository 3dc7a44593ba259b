"""Which on-demand engines stop so that another can start. The budgets decide that, and never a trial."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..._shared.paths import RUNTIME
from .engine import Engine
from .release import Release
from .trace import last_start_seconds

USES = RUNTIME / "uses"  # a file for each model, whose time is that of its last request
SHORTEST_TURN_SECONDS = 10
UNUSED_SECONDS = 30


@dataclass(frozen=True)
class Awake:
    engine: Engine
    budget_gib: float
    unused_seconds: float
    served_seconds: float
    start_seconds: float

    @classmethod
    def of(cls, engine: Engine, release: Release) -> Awake:
        start = last_start_seconds(engine.name) or 0.0
        served = time.time() - engine.since - start
        file = USES / engine.name
        unused = time.time() - file.stat().st_mtime if file.exists() else served
        return cls(engine, release.budget_gib, min(unused, served), served, start)

    @property
    def has_had_its_turn(self) -> bool:
        """One that is in use serves for as long as it took to start. So two models neither thrash nor starve."""
        return self.unused_seconds > UNUSED_SECONDS or self.served_seconds > max(
            SHORTEST_TURN_SECONDS, self.start_seconds
        )


def note_use(model: str) -> None:
    with suppress(OSError):
        USES.mkdir(exist_ok=True)
        (USES / model).touch()


def making_room(needed_gib: float, room_gib: float, awake: Iterable[Awake]) -> Sequence[Awake]:
    """Those that must stop, the least recently used first. The preflight has seen that any one model fits alone."""
    staying = sorted(awake, key=lambda one: one.unused_seconds)
    leaving = []
    while staying and needed_gib + sum(one.budget_gib for one in staying) > room_gib:
        leaving.append(staying.pop())
    return leaving
