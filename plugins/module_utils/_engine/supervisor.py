"""Keeps the current deployment running with no controller: at boot, after a crash, a hang or a cut-off switch."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress

from .._errors import SparkedgeError
from .._guard.incidents import record
from .disk import keep_spare_space, make_room
from .engine import DRAINING, FAILED, IN_SERVICE, known_engines
from .follower import Follower, releases_kept_with
from .key import read_key
from .lifecycle import retire, start, stop
from .locks import locked
from .on_demand import find_room, is_finishing_streams, rest_unused
from .pauses import find_pause
from .progress import say
from .release import Release, by_name, engine_of, load_release
from .settings import Settings
from .state import State, load_state, mend_state
from .strays import remove_strays
from .switch import restore_hand_made
from .wake_server import Wishes
from .way_back import check_startable, is_on_probation, rollback_target

TRUSTED_AFTER_SECONDS = 600
SWEEP_SECONDS = 15


class Supervisor:
    def __init__(self, wishes: Wishes) -> None:
        self._wishes = wishes
        self._follower = Follower()
        self._up_since: dict[str, float] = {}
        self._down_since: dict[str, float] = {}
        self._swept_at = 0.0

    def step(self, settings: Settings) -> None:
        with locked():
            mend_state()
            state = load_state()
            self._follower.follow(state, settings)
            deployed = self._deployed(state)
            wanted = {name: release for name, release in deployed.items() if not find_pause(name)}
            rest_unused(wanted, settings)
            for engine in known_engines():
                release = load_release(engine.release)
                if release.follows:
                    continue
                is_wanted = engine.name in wanted and engine_of(wanted[engine.name].id) == engine_of(release.id)
                if engine.stage in IN_SERVICE and is_wanted:
                    del wanted[engine.name]
                    self._note_service(engine.name, state)
                elif engine.stage == FAILED and is_wanted:
                    make_room()
                    stop(engine)
                    state.count_failure(engine.name)
                    _report_giving_up(engine.name, state, settings)
                elif is_wanted and is_finishing_streams(engine, wanted[engine.name]):
                    del wanted[engine.name]
                else:
                    retire(engine, settings)
                    if is_wanted and engine.stage == DRAINING:  # It has served to the end of its turn.
                        self._forgive(engine.name, state)
            restore_hand_made(state)
            if time.monotonic() - self._swept_at > SWEEP_SECONDS:
                self._swept_at = time.monotonic()
                remove_strays()
            for release in wanted.values():
                self._up_since.pop(release.name, None)
                if settings.has_given_up(state.failures.get(release.name, 0)):
                    _fall_back(release, state)
                elif not release.entry.on_demand:
                    self._revive(release, state, settings)
            self._wake_next(deployed, state, settings)
            keep_spare_space()

    def _wake_next(self, deployed: Mapping[str, Release], state: State, settings: Settings) -> None:
        """In the order of the wishes, but one that waits to be restarted holds nobody up."""
        serving = {engine.name for engine in known_engines() if engine.stage in IN_SERVICE}
        for name in self._wishes.models():
            release, failures = deployed.get(name), state.failures.get(name, 0)
            is_asleep = release and release.entry.on_demand and name not in serving and not find_pause(name)
            if not (release and is_asleep) or settings.has_given_up(failures):
                self._wishes.drop(name)
            elif self._may_start(name, state, settings):
                if find_room(release, deployed, settings):
                    self._revive(release, state, settings)
                    if any(engine.name == name for engine in known_engines()):
                        self._wishes.drop(name)
                return

    def _may_start(self, name: str, state: State, settings: Settings) -> bool:
        down_for = time.monotonic() - self._down_since.setdefault(name, time.monotonic())
        return settings.may_restart(state.failures.get(name, 0), down_for)

    @staticmethod
    def _deployed(state: State) -> dict[str, Release]:
        """The current releases, less those that have made room for a group that is on trial."""
        ids = state.current
        for release in (load_release(engine.release) for engine in known_engines()):
            if release.follows:
                staying = releases_kept_with(release, state)
                ids = [kept for kept in ids if kept in staying]
        return {
            name: release for name, release in by_name(ids).items() if release.entry.enabled and not release.follows
        }

    def _note_service(self, name: str, state: State) -> None:
        self._down_since.pop(name, None)
        up_for = time.monotonic() - self._up_since.setdefault(name, time.monotonic())
        if up_for > TRUSTED_AFTER_SECONDS:
            self._forgive(name, state)

    @staticmethod
    def _forgive(name: str, state: State) -> None:
        if state.failures.pop(name, 0):
            make_room()
            state.save()

    def _revive(self, release: Release, state: State, settings: Settings) -> None:
        if not self._may_start(release.name, state, settings):
            return
        make_room()
        self._wishes.starting = release.name
        try:
            # Counted beforehand, so that a start that takes the host down with it is on record at the next boot.
            state.count_failure(release.name)
            start(release, release.port, read_key(), settings)
        except SparkedgeError as error:
            say(str(error))
            make_room()
            record("crash", release.name, str(error).splitlines()[0], diagnosis=str(error))
            _report_giving_up(release.name, state, settings)
        else:
            make_room()
            state.count_failure(release.name, -1)
        finally:
            self._wishes.starting = ""
        del self._down_since[release.name]


def _report_giving_up(name: str, state: State, settings: Settings) -> None:
    if settings.has_given_up(state.failures[name]):
        record(
            "given_up",
            name,
            f"{name} is not restarted after {state.failures[name]} failures. Run site.yml to try again.",
        )


def _fall_back(release: Release, state: State) -> None:
    """A new release that uses up its restarts gives way to the one before it, which the next step starts."""
    if release.group or not is_on_probation(release):
        return
    with suppress(SparkedgeError):  # With no sound way back, it stays down.
        target = rollback_target(state, release.name)
        earlier = by_name(target.releases)[release.name]
        check_startable([earlier])
        if not earlier.group:
            make_room()
            state.commit(target, {name: count for name, count in state.failures.items() if name != release.name})
            record("rollback", release.name, f"{release.id} used up its restarts within an hour. {earlier.id} returns.")
