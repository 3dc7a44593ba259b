"""Keeps the current deployment running with no controller: at boot, after a crash, a hang or a cut-off switch."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ..._shared.errors import SparkedgeError
from .engine import DRAINING, FAILED, IN_SERVICE
from .follower import releases_kept_with
from .host import Host
from .on_demand import find_room, is_finishing_streams, rest_unused
from .release import Release, engine_of
from .state import State
from .switch import restore_hand_made
from .wake_server import Wishes
from .way_back import check_startable, is_on_probation, rollback_target

TRUSTED_AFTER_SECONDS = 600
SWEEP_SECONDS = 15


class Supervisor:
    def __init__(self, wishes: Wishes) -> None:
        self._wishes = wishes
        self._up_since: dict[str, float] = {}
        self._down_since: dict[str, float] = {}
        self._swept_at = 0.0

    def step(self, host: Host) -> None:
        state = host.state()
        deployed = _deployed(host, state)
        wanted = {name: release for name, release in deployed.items() if not host.is_paused(name)}
        rest_unused(host, wanted)
        for engine in host.engines():
            release = host.release(engine.release)
            if release.follows:
                continue
            is_wanted = engine.name in wanted and engine_of(wanted[engine.name].id) == engine_of(release.id)
            if engine.stage in IN_SERVICE and is_wanted:
                del wanted[engine.name]
                self._note_service(host, engine.name, state)
            elif engine.stage == FAILED and is_wanted:
                host.stop(engine)
                _count_failure(host, engine.name, state)
                _report_giving_up(host, engine.name, state)
            elif is_wanted and is_finishing_streams(host, engine, wanted[engine.name]):
                del wanted[engine.name]
            else:
                host.retire(engine)
                if is_wanted and engine.stage == DRAINING:  # It has served to the end of its turn.
                    _forgive(host, engine.name, state)
        restore_hand_made(host, state)
        if host.clock.monotonic() - self._swept_at > SWEEP_SECONDS:
            self._swept_at = host.clock.monotonic()
            host.remove_strays()
        for release in wanted.values():
            self._up_since.pop(release.name, None)
            if host.settings.has_given_up(state.failures.get(release.name, 0)):
                _fall_back(host, release, state)
            elif not release.entry.on_demand:
                self._revive(host, release, state)
        self._wake_next(host, deployed, state)

    def _wake_next(self, host: Host, deployed: Mapping[str, Release], state: State) -> None:
        """In the order of the wishes, but one that waits to be restarted holds nobody up."""
        serving = {engine.name for engine in host.engines() if engine.stage in IN_SERVICE}
        for name in self._wishes.models():
            release, failures = deployed.get(name), state.failures.get(name, 0)
            is_asleep = release and release.entry.on_demand and name not in serving and not host.is_paused(name)
            if not (release and is_asleep) or host.settings.has_given_up(failures):
                self._wishes.drop(name)
            elif self._may_start(host, name, state):
                if find_room(host, release, deployed):
                    self._revive(host, release, state)
                    if any(engine.name == name for engine in host.engines()):
                        self._wishes.drop(name)
                return

    def _may_start(self, host: Host, name: str, state: State) -> bool:
        now = host.clock.monotonic()
        return host.settings.may_restart(state.failures.get(name, 0), now - self._down_since.setdefault(name, now))

    def _note_service(self, host: Host, name: str, state: State) -> None:
        self._down_since.pop(name, None)
        now = host.clock.monotonic()
        if now - self._up_since.setdefault(name, now) > TRUSTED_AFTER_SECONDS:
            _forgive(host, name, state)

    def _revive(self, host: Host, release: Release, state: State) -> None:
        if not self._may_start(host, release.name, state):
            return
        self._wishes.starting = release.name
        try:
            # Counted beforehand, so that a start that takes the host down with it is on record at the next boot.
            _count_failure(host, release.name, state)
            host.start(release, release.port, host.key())
        except SparkedgeError as error:
            host.say(str(error))
            host.record("crash", release.name, str(error).splitlines()[0], diagnosis=str(error))
            _report_giving_up(host, release.name, state)
        else:
            _count_failure(host, release.name, state, -1)
        finally:
            self._wishes.starting = ""
        del self._down_since[release.name]


def _deployed(host: Host, state: State) -> dict[str, Release]:
    """The current releases, less those that have made room for a group that is on trial."""
    ids = state.current
    for release in (host.release(engine.release) for engine in host.engines()):
        if release.follows:
            staying = releases_kept_with(release, state)
            ids = [kept for kept in ids if kept in staying]
    return {name: one for name, one in host.by_name(ids).items() if one.entry.enabled and not one.follows}


def _count_failure(host: Host, name: str, state: State, step: int = 1) -> None:
    state.failures[name] = state.failures.get(name, 0) + step
    host.save(state)


def _forgive(host: Host, name: str, state: State) -> None:
    if state.failures.pop(name, 0):
        host.save(state)


def _report_giving_up(host: Host, name: str, state: State) -> None:
    if host.settings.has_given_up(failures := state.failures[name]):
        host.record("given_up", name, f"{name} is not restarted after {failures} failures. Run site.yml to try again.")


def _fall_back(host: Host, release: Release, state: State) -> None:
    """A new release that uses up its restarts gives way to the one before it, which the next step starts."""
    if release.group or not is_on_probation(host, release):
        return
    with suppress(SparkedgeError):  # With no sound way back, it stays down.
        target = rollback_target(host, state, release.name)
        earlier = host.by_name(target.releases)[release.name]
        check_startable(host, [earlier])
        if not earlier.group:
            state.advance(target, {name: count for name, count in state.failures.items() if name != release.name})
            host.save(state)
            said = f"{release.id} used up its restarts within an hour. {earlier.id} returns."
            host.record("rollback", release.name, said)
