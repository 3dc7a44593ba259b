"""How busy each engine is, from its own counters."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass

from ..._shared.model.engines.kind import EngineKind
from ..._shared.model.wire import Wire


@dataclass(frozen=True)
class Load:
    running: int
    waiting: int
    written: float  # tokens since its start
    time: float

    @property
    def is_busy(self) -> bool:
        return bool(self.running or self.waiting)

    def since(self, earlier: Load) -> Wire:
        speed = (self.written - earlier.written) / (self.time - earlier.time) if self.time > earlier.time else 0.0
        return {"running": self.running, "waiting": self.waiting, "tokens_per_second": round(speed, 1)}


def read_load(metrics: str, kind: EngineKind) -> Load | None:
    """None for an engine that does not say."""
    found = [re.findall(rf"^{name}(?:\{{.*\}})? (\S+)$", metrics, re.MULTILINE) for name in kind.load]
    if not found or not found[0]:
        return None
    running, waiting, written = (sum(map(float, values)) for values in found)
    return Load(int(running), int(waiting), written, time.monotonic())
