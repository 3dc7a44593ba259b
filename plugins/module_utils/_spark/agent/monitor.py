"""Notices an engine that has died, hangs or talks nonsense. It waits for no start, and restarts nothing itself."""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass, field

from ..._shared.model.wire import Wire
from ..guard.incidents import record
from .diagnosis import diagnose
from .disk import make_room
from .engine import DRAINING, FAILED, IN_SERVICE, SERVING, SUSPECTED, Engine, known_engines
from .firewall import sync_firewall
from .gate import find_nonsense
from .group import missing_ranks
from .liveness import HangDetector
from .load import Load, read_load
from .release import Release, by_name, load_release
from .room import note_use
from .settings import Settings
from .state import load_state

PROBE_SECONDS = 10
LOST_RANK_SECONDS = 15
LOADS_KEPT = 4  # the speed is the mean over these


@dataclass
class Watch:
    hang_detector: HangDetector
    whole_at: float = field(default_factory=time.monotonic)  # when all of its ranks were last there
    sane_at: float = field(default_factory=time.monotonic)
    is_doubted: bool = False
    working_at: float = field(default_factory=time.monotonic)  # when it last took requests, or got on with one
    loads: deque[Load] = field(default_factory=lambda: deque(maxlen=LOADS_KEPT))

    def has_stalled(self, engine: Engine, settings: Settings) -> bool:
        """An engine that makes way has all the time that its requests take, but only while they advance."""
        if engine.stage != DRAINING or self.hang_detector.is_in_use:
            self.working_at = time.monotonic()
        return engine.stage == DRAINING and time.monotonic() - self.working_at > settings.hang_seconds

    def nonsense(self, engine: Engine, release: Release, settings: Settings) -> str:
        """What an idle engine has got wrong at two checks in a row."""
        if not self.hang_detector.is_idle or time.monotonic() - self.sane_at < settings.hang_seconds:
            return ""
        found = find_nonsense(engine.endpoint(PROBE_SECONDS), release)
        was_doubted, self.is_doubted = self.is_doubted, bool(found)
        if not found:
            self.sane_at = time.monotonic()
        return found if was_doubted else ""


class Monitor:
    def __init__(self) -> None:
        self._watches: dict[tuple[str, float], Watch] = {}

    def loads(self) -> dict[str, Wire]:
        """By engine, for the status."""
        recent = {instance: list(watch.loads) for (instance, _), watch in list(self._watches.items())}
        return {instance: loads[-1].since(loads[0]) for instance, loads in recent.items() if loads}

    def step(self, settings: Settings) -> None:
        on_demand = {name for name, one in by_name(load_state().current).items() if one.entry.on_demand}
        engines = {
            (one.instance, one.since): one
            for one in known_engines()
            if one.stage in IN_SERVICE or (one.stage == DRAINING and one.name in on_demand and one.is_alive())
        }
        self._watches = {start: watch for start, watch in self._watches.items() if start in engines}
        # The dead first, since a probe of a hung engine takes its time.
        for start, engine in sorted(engines.items(), key=lambda item: item[1].is_alive()):
            release = load_release(engine.release)
            watch = self._watches.setdefault(
                start, Watch(HangDetector(release.name, release.task, release.entry.kind.progress))
            )
            if engine.stage in IN_SERVICE and not engine.is_alive():
                _fail(engine, "crash", f"{engine.name} died.", settings)
                continue
            is_replica = engine.name in settings.replicated
            if not (lost := missing_ranks(release, engine)):
                watch.whole_at = time.monotonic()
            if lost and time.monotonic() - watch.whole_at > LOST_RANK_SECONDS:
                _fail(engine, "crash", f"{engine.name} lost a rank. {' '.join(lost)}", settings)
                continue
            is_hung = watch.hang_detector.is_hung(engine.endpoint(PROBE_SECONDS), settings.hang_seconds, is_replica)
            if load := read_load(watch.hang_detector.metrics, release.entry.kind):
                watch.loads.append(load)
            else:
                watch.loads.clear()
            if is_hung or watch.has_stalled(engine, settings):
                _fail(engine, "hang", f"{engine.name} generated nothing for {settings.hang_seconds} s.", settings)
            elif engine.stage == DRAINING:
                continue
            elif nonsense := watch.nonsense(engine, release, settings):
                _fail(engine, "nonsense", f"{engine.name} began to talk nonsense. {nonsense}", settings)
            else:
                if engine.name in on_demand and watch.hang_detector.is_in_use:
                    note_use(engine.name)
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
