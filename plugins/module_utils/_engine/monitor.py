"""Notices an engine that has died or hangs. It waits for no start, and leaves the restart to the supervisor."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from .._guard.incidents import record
from .diagnosis import diagnose
from .disk import make_room
from .engine import FAILED, IN_SERVICE, SERVING, SUSPECTED, Engine, known_engines
from .firewall import sync_firewall
from .group import missing_ranks
from .liveness import HangDetector
from .release import load_release
from .settings import Settings

PROBE_SECONDS = 10
LOST_RANK_SECONDS = 15


@dataclass
class Watch:
    hang_detector: HangDetector
    whole_at: float = field(default_factory=time.monotonic)  # when all of its ranks were last there


class Monitor:
    def __init__(self) -> None:
        self._watches: dict[tuple[str, float], Watch] = {}

    def step(self, settings: Settings) -> None:
        engines = {(one.instance, one.since): one for one in known_engines() if one.stage in IN_SERVICE}
        self._watches = {start: watch for start, watch in self._watches.items() if start in engines}
        # The dead first, since a probe of a hung engine takes its time.
        for start, engine in sorted(engines.items(), key=lambda item: item[1].is_alive()):
            release = load_release(engine.release)
            watch = self._watches.setdefault(start, Watch(HangDetector(release.name, release.task)))
            if not engine.is_alive():
                _fail(engine, "crash", f"{engine.name} died.", settings)
                continue
            is_replica = engine.name in settings.replicated
            if not (lost := missing_ranks(release, engine)):
                watch.whole_at = time.monotonic()
            if lost and time.monotonic() - watch.whole_at > LOST_RANK_SECONDS:
                _fail(engine, "crash", f"{engine.name} lost a rank. {' '.join(lost)}", settings)
            elif watch.hang_detector.is_hung(engine.endpoint(PROBE_SECONDS), settings.hang_seconds, is_replica):
                _fail(engine, "hang", f"{engine.name} generated nothing for {settings.hang_seconds} s.", settings)
            else:
                # The only engine of a model keeps its requests, which may yet be answered.
                stage = SUSPECTED if watch.hang_detector.is_suspect and is_replica else SERVING
                if stage != engine.stage and engine.move_to(stage):
                    sync_firewall(settings)


def _fail(engine: Engine, kind: str, symptom: str, settings: Settings) -> None:
    cause = diagnose(engine, symptom)  # while its container is still there
    if engine.move_to(FAILED):
        sync_firewall(settings)
        print(cause, flush=True)
        make_room()
        record(kind, engine.name, symptom, diagnosis=cause)
