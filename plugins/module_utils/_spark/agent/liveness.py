"""Tell a hung engine from a busy or an idle one. /health answers 200 for all three."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from ..._shared.http import Endpoint, NoAnswer
from ..._shared.model.task import Task

REPLICA_QUIET_SECONDS = 30


class HangDetector:
    """An engine shows life when its counters move or, once they have stood for a while, when it answers a probe."""

    def __init__(self, model: str, task: Task, progress: str, clock: Callable[[], float] = time.monotonic) -> None:
        route, body = task.probe
        self._probe = route, {"model": model, **body}
        # The first is the relay's.
        self._progress = re.compile(rf"^(?:sparkedge:pieces_total|{progress})(?:\{{.*\}})? .*$", re.MULTILINE)
        self._clock = clock
        self._counters: list[str] = []
        self._alive_at = clock()
        self.metrics = ""  # the last that it gave
        self.is_suspect = False  # its counters stand, and it has left a probe unanswered
        self.is_idle = False  # its counters stood, and it has just answered a probe
        self.is_in_use = False  # its counters have moved, and not for a probe of ours

    def is_hung(self, endpoint: Endpoint, hang_seconds: float, is_replica: bool = False) -> bool:
        # A replica is taken out of service on a suspicion, so that comes long before the verdict.
        is_quiet = self._silence() > min(REPLICA_QUIET_SECONDS if is_replica else hang_seconds, hang_seconds / 3)
        was_probed = self.is_idle
        self.is_suspect, self.is_idle, self.is_in_use, self.metrics = is_quiet, False, False, ""
        with suppress(NoAnswer):
            self.metrics = endpoint.request("/metrics").text
            counters = self._progress.findall(self.metrics)
            self.is_in_use = counters != self._counters and not was_probed
            self.is_idle = counters == self._counters and is_quiet and self._answers(endpoint)
            if counters != self._counters or self.is_idle:
                self._counters, self._alive_at, self.is_suspect = counters, self._clock(), False
        return self._silence() > hang_seconds

    def _silence(self) -> float:
        return self._clock() - self._alive_at

    def _answers(self, endpoint: Endpoint) -> bool:
        # 401 is an engine that still has the previous key, which the next switch puts right.
        return endpoint.request(*self._probe).status < HTTPStatus.INTERNAL_SERVER_ERROR
