"""A switch: bring the host to a new deployment, or back to the one that it had."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from ..._shared.errors import SparkedgeError
from ..._shared.model.planned import port_pair
from .engine import FOLLOWING, IN_SERVICE, Engine
from .hand_made import resume_hand_made, stop_hand_made
from .host import Host
from .key import key_digest
from .lifecycle import start_at_boot
from .progress import wait_until
from .release import Release, engine_of
from .room import making_room
from .state import State, Target
from .way_back import begin_probation, check_startable

LATE_MEMORY_SECONDS = 60  # for that of an engine which has just stopped
OVERLAP_SECONDS = 3  # longer than the edge remembers that a port was closed


@dataclass(frozen=True)
class Plan:
    stops: list[Engine]
    starts: list[tuple[Release, Engine | None]]  # each with the engine that it replaces
    growth_gib: list[float] = field(default_factory=list, compare=False)  # of all budgets, before each start

    def interrupted(self, gapless: Collection[str]) -> list[str]:
        """The models that may have a gap. The forecast of none holds only while the others have not grown."""
        steps = zip(self.starts, self.growth_gib)
        return [new.name for (new, old), growth in steps if not (old and new.name in gapless and growth <= 0)]


def plan(
    target: Sequence[Release], running: Mapping[Engine, Release], digest: str, gated: Collection[str] = ()
) -> Plan:
    """The steps from these live engines to the target. Ranks above 0 are their leader's business.

    An on-demand model starts only to pass its gate, which those in `gated` have done.
    """

    def growth(step: tuple[Release, Engine | None]) -> float:
        return step[0].budget_gib - (running[step[1]].budget_gib if step[1] else 0)

    kept, starts = [], []
    for release in target:
        may_sleep = engine_of(release.id) in gated
        own = [
            one for one in running if one.name == release.name and (may_sleep or one.stage in (*IN_SERVICE, FOLLOWING))
        ]
        exact = [one for one in own if (engine_of(one.release), one.key_digest) == (engine_of(release.id), digest)]
        old = next(iter(exact if may_sleep else exact or own), None)
        kept.append(old)
        if not (exact or may_sleep or release.follows):
            starts.append((release, old))
    # Models that shrink go first, to make room for those that grow.
    starts.sort(key=growth)
    stops = [engine for engine in running if engine not in kept]
    freed = sum(running[engine].budget_gib for engine in stops)
    return Plan(stops, starts, list(accumulate(map(growth, starts), initial=-freed)))


def plan_for(host: Host, releases: Iterable[Release], key: str) -> Plan:
    state = host.state()
    target = [release for release in releases if release.entry.enabled and not host.is_paused(release.name)]
    sound = [one for one in map(host.release, state.current) if one.entry.enabled]
    sound = [one for one in sound if not host.settings.has_given_up(state.failures.get(one.name, 0))]
    gated = {engine_of(one.id) for one in sound} & {engine_of(one.id) for one in target if one.entry.on_demand}
    running = {engine: host.release(engine.release) for engine in host.engines() if host.is_alive(engine)}
    return plan(target, running, key_digest(key), gated)


def interruptions(host: Host, releases: Sequence[Release], key: str, gapless: Collection[str]) -> list[str]:
    """A switch that was cut off may have given an engine the new key, and the way back would restart that one."""
    plans = (plan_for(host, releases, one) for one in (key, host.key() or key))
    return list(dict.fromkeys(name for steps in plans for name in steps.interrupted(gapless)))


def switch(host: Host, target: Target, key: str, restored: State | None = None) -> None:
    """The state and the key change last, so whatever cuts this off leaves the old deployment as the one to run.

    A switch that undoes another leaves the `restored` state, as if neither had happened.
    """
    state, releases = host.state(), host.by_name(target.releases)
    check_startable(host, (release for release, _ in plan_for(host, releases.values(), key).starts))
    try:
        if target.takes_over:
            state.stopped_hand_made = target.takes_over
            host.save(state)
            start_at_boot()
            stop_hand_made(target.takes_over)
        for step in _steps(host, releases.values(), target.gapless, key):
            step()
    except SparkedgeError as error:
        ending = _go_back(host, state, target, key)
        host.record("rollback", ", ".join(releases), f"{str(error).splitlines()[0]} {ending}")
        raise SparkedgeError(f"{error}\n{ending}") from error
    host.save_key(key)
    if not restored:
        begin_probation(host, state, target)
        state.advance(target)
    host.save(restored or state)


def restore_hand_made(host: Host, state: State) -> bool:
    """Start the hand-made engine again, if a take-over stopped it and did not finish."""
    resumed = bool(state.stopped_hand_made) and resume_hand_made(state.stopped_hand_made)
    if resumed:
        state.stopped_hand_made = ""
        host.save(state)
    return resumed


def _go_back(host: Host, state: State, failed: Target, failed_key: str) -> str:
    current = state.current
    if set(current) == set(failed.releases) and failed_key == host.key():
        return "There is no other deployment to return to."
    host.say("returning to the last good deployment")
    errors = []
    for step in _steps(host, host.by_name(current).values(), failed.gapless, host.key()):
        try:
            step()
        except SparkedgeError as error:  # One model that does not come back keeps no other away.
            errors.append(str(error))
    if errors:
        return f"The last good deployment did not come back either: {errors[0]}"
    if restore_hand_made(host, state):
        return "The hand-made engine was started again, without its restart policy."
    return f"The last good deployment is serving: {', '.join(current)}." if current else "Nothing served before."


def _steps(host: Host, releases: Collection[Release], gapless: Sequence[str], key: str) -> list[Callable[[], None]]:
    steps = plan_for(host, releases, key)
    dead = [engine for engine in host.engines() if not host.is_alive(engine)]
    sleepers = {release.name for release in releases if release.entry.on_demand}
    return [
        *(partial(host.retire, engine) for engine in (*dead, *steps.stops)),
        *(partial(_replace, host, old, new, new.name in gapless, sleepers, key) for new, old in steps.starts),
    ]


def _replace(
    host: Host, old: Engine | None, release: Release, is_gapless: bool, sleepers: Collection[str], key: str
) -> None:
    is_wanted = bool(old) or not release.entry.on_demand
    # It may have made room for an earlier one.
    old = next((one for one in host.engines() if old and one.instance == old.instance), None)
    if old and not (is_gapless and fits_beside(host, release, sleepers)):
        host.retire(old)
        old = None
    stop_sleepers_for(host, release, sleepers)
    engine = host.start(release, port_beside(old, release), key)
    host.clock.sleep(OVERLAP_SECONDS)  # before the old engine, or the next replica, closes its port
    if old:
        host.retire(old)
    if not is_wanted:
        host.retire(engine)


def port_beside(old: Engine | None, release: Release) -> int:
    return next(port for port in port_pair(release.port) if not old or port != old.port)


def fits_beside(host: Host, release: Release, sleepers: Collection[str]) -> bool:
    stop_sleepers_for(host, release, sleepers)
    patience = min(LATE_MEMORY_SECONDS, host.settings.memory_wait_seconds)
    return wait_until(lambda: host.has_room(release), patience, clock=host.clock)


def stop_sleepers_for(host: Host, release: Release, sleepers: Collection[str]) -> None:
    """Stop the on-demand engines that are in its way."""
    running = host.engines()
    awake = [host.use_of(one) for one in running if one.name in sleepers and one.name != release.name]
    others = sum(host.release(one.release).budget_gib for one in running) - sum(one.budget_gib for one in awake)
    for one in making_room(release.budget_gib, host.settings.budgets_gib - others, awake):
        host.retire(one.engine)
