"""Keeps the current deployment running with no controller: at boot, after a crash, a hang or a cut-off switch."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from .._errors import SparkedgeError
from .._guard.incidents import record
from .diagnosis import diagnose
from .engine import SERVING, Engine, known_engines
from .follower import Follower, releases_kept_with
from .group import missing_ranks
from .lifecycle import retire, start, stop
from .liveness import HangDetector
from .progress import say
from .release import Release, by_name, load_release
from .settings import Settings
from .state import State, load_state, locked
from .switch import restore_hand_made

PROBE_SECONDS = 10
LOST_RANK_SECONDS = 15
ABSENT_SECONDS = 120
TRUSTED_AFTER_SECONDS = 600


@dataclass
class Watch:
    hang_detector: HangDetector
    began: float = field(default_factory=time.monotonic)
    whole_at: float = field(default_factory=time.monotonic)  # when all of its ranks were last there


class Supervisor:
    def __init__(self) -> None:
        self._follower = Follower()
        self._watches: dict[Engine, Watch] = {}
        self._down_since: dict[str, float] = {}
        self._looked_at = time.monotonic()

    def step(self, settings: Settings) -> None:
        with locked():
            # A start holds the lock for minutes, and that time says nothing about the other engines.
            if time.monotonic() - self._looked_at > ABSENT_SECONDS:
                self._watches.clear()
            self._looked_at = time.monotonic()
            state = load_state()
            self._follower.follow(state, settings)
            wanted = self._wanted(state)
            for engine in known_engines():
                release = load_release(engine.release)
                if release.follows:
                    continue
                if engine.stage == SERVING and wanted.get(engine.name) == release:
                    del wanted[engine.name]
                    self._check(engine, release, state, settings)
                else:
                    retire(engine, settings)
            restore_hand_made(state)
            for release in wanted.values():
                self._revive(release, state, settings)

    @staticmethod
    def _wanted(state: State) -> dict[str, Release]:
        """The current releases, less those that have made room for a group that is on trial."""
        ids = state.current
        for release in (load_release(engine.release) for engine in known_engines()):
            if release.follows:
                staying = releases_kept_with(release, state)
                ids = [kept for kept in ids if kept in staying]
        return {name: release for name, release in by_name(ids).items() if not release.follows}

    def _check(self, engine: Engine, release: Release, state: State, settings: Settings) -> None:
        self._down_since.pop(engine.name, None)
        watch = self._watches.setdefault(engine, Watch(HangDetector(release.name, release.task)))
        if trouble := _trouble(engine, release, watch, settings):
            kind, symptom = trouble
            del self._watches[engine]
            state.count_failure(engine.name)
            cause = diagnose(engine, symptom)
            stop(engine)
            _report(kind, engine.name, cause, state, settings)
        elif state.failures.get(engine.name) and time.monotonic() - watch.began > TRUSTED_AFTER_SECONDS:
            del state.failures[engine.name]
            state.save()

    def _revive(self, release: Release, state: State, settings: Settings) -> None:
        failures = state.failures.get(release.name, 0)
        down_for = time.monotonic() - self._down_since.setdefault(release.name, time.monotonic())
        if not settings.may_restart(failures, down_for):
            return
        # Counted beforehand, so that a start that takes the host down with it is on record at the next boot.
        state.count_failure(release.name)
        try:
            start(release, release.port, settings)
        except SparkedgeError as error:
            _report("crash", release.name, str(error), state, settings)
        else:
            state.count_failure(release.name, -1)
        del self._down_since[release.name]


def _trouble(engine: Engine, release: Release, watch: Watch, settings: Settings) -> tuple[str, str] | None:
    if not engine.is_alive():
        return "crash", f"{engine.name} died."
    if not (lost := missing_ranks(release, engine)):
        watch.whole_at = time.monotonic()
    elif time.monotonic() - watch.whole_at > LOST_RANK_SECONDS:
        return "crash", f"{engine.name} lost a rank. {' '.join(lost)}"
    if watch.hang_detector.is_hung(engine.endpoint(PROBE_SECONDS), settings.hang_seconds):
        return "hang", f"{engine.name} generated nothing for {settings.hang_seconds} s."
    return None


def _report(kind: str, name: str, cause: str, state: State, settings: Settings) -> None:
    say(cause)
    record(kind, name, cause.splitlines()[0], diagnosis=cause)
    if settings.has_given_up(state.failures[name]):
        record("given_up", name, f"{name} stays down after {state.failures[name]} failures. Run site.yml to try again.")
