"""A switch: bring the host to a new deployment, or back to the one that it had."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from .._errors import DiskFull, SparkedgeError
from .._files import read_document, write_document
from .._guard.incidents import record
from .._model.planned import port_pair
from .._paths import RUNTIME
from .disk import make_room
from .engine import FOLLOWING, IN_SERVICE, Engine, find_engine, known_engines, live_engines
from .hand_made import resume_hand_made, stop_hand_made
from .key import key_digest, read_key, stage_key, staged_key, write_key
from .lifecycle import retire, start, start_at_boot
from .locks import locked
from .pauses import find_pause
from .progress import say, wait_until
from .readiness import has_room
from .release import Release, by_name, engine_of, load_release
from .room import Awake, making_room
from .settings import Settings, find_settings
from .state import BEFORE_FILE, State, Target, find_state, load_state
from .status import publish_status
from .way_back import begin_probation, check_startable

REQUEST_FILE = RUNTIME / "switch-request.json"
OUTCOME_FILE = RUNTIME / "switch-outcome.json"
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


def plan_for(releases: Iterable[Release], key: str) -> Plan:
    state, settings = load_state(), find_settings()
    target = [release for release in releases if release.entry.enabled and not find_pause(release.name)]
    sound = [one for one in by_name(state.current).values() if one.entry.enabled]
    sound = [one for one in sound if not (settings and settings.has_given_up(state.failures.get(one.name, 0)))]
    gated = {engine_of(one.id) for one in sound} & {engine_of(one.id) for one in target if one.entry.on_demand}
    return plan(target, {engine: load_release(engine.release) for engine in live_engines()}, key_digest(key), gated)


def run_requested_switch(settings: Settings) -> None:
    request = read_document(REQUEST_FILE)
    if request is None:
        raise SparkedgeError("No switch has been requested. Run site.yml or rollback.yml.")
    try:
        with locked():
            restored = find_state(BEFORE_FILE) if request.pop("undoes", False) else None
            switch(Target(**request), settings, restored)
    except (SparkedgeError, DiskFull) as error:
        say(str(error))
        write_document(OUTCOME_FILE, {"error": str(error)})
    else:
        write_document(OUTCOME_FILE, {"error": None})


def switch(target: Target, settings: Settings, restored: State | None = None) -> None:
    """The state and the key change last, so whatever cuts this off leaves the old deployment as the one to run.

    A switch that undoes another leaves the `restored` state, as if neither had happened.
    """
    state, key, releases = load_state(), staged_key(), by_name(target.releases).values()
    check_startable(release for release, _ in plan_for(releases, key).starts)
    try:
        if target.takes_over:
            state.note_stopped_hand_made(target.takes_over)
            start_at_boot()
            stop_hand_made(target.takes_over)
        for step in _steps(releases, target.gapless, key, settings):
            step()
    except SparkedgeError as error:
        ending = _go_back(state, target, settings)
        record("rollback", ", ".join(by_name(target.releases)), f"{str(error).splitlines()[0]} {ending}")
        raise SparkedgeError(f"{error}\n{ending}") from error
    make_room()
    write_key(key)
    stage_key(key)
    if restored:
        restored.save()
    else:
        begin_probation(state, target)
        state.commit(target)
    publish_status(settings)


def restore_hand_made(state: State) -> bool:
    """Start the hand-made engine again, if a take-over stopped it and did not finish."""
    resumed = bool(state.stopped_hand_made) and resume_hand_made(state.stopped_hand_made)
    if resumed:
        state.note_stopped_hand_made("")
    return resumed


def _go_back(state: State, failed: Target, settings: Settings) -> str:
    current = state.current
    if set(current) == set(failed.releases) and staged_key() == read_key():
        return "There is no other deployment to return to."
    say("returning to the last good deployment")
    errors = []
    for step in _steps(by_name(current).values(), failed.gapless, read_key(), settings):
        try:
            step()
        except SparkedgeError as error:  # One model that does not come back keeps no other away.
            errors.append(str(error))
    if errors:
        return f"The last good deployment did not come back either: {errors[0]}"
    if restore_hand_made(state):
        return "The hand-made engine was started again, without its restart policy."
    return f"The last good deployment is serving: {', '.join(current)}." if current else "Nothing served before."


def _steps(
    releases: Collection[Release], gapless: Sequence[str], key: str, settings: Settings
) -> list[Callable[[], None]]:
    steps = plan_for(releases, key)
    dead = [engine for engine in known_engines() if not engine.is_alive()]
    sleepers = {release.name for release in releases if release.entry.on_demand}
    return [
        *(partial(retire, engine, settings) for engine in (*dead, *steps.stops)),
        *(partial(_replace, old, new, new.name in gapless, sleepers, key, settings) for new, old in steps.starts),
    ]


def _replace(
    old: Engine | None, release: Release, is_gapless: bool, sleepers: Collection[str], key: str, settings: Settings
) -> None:
    is_wanted = bool(old) or not release.entry.on_demand
    old = old and find_engine(old.instance)  # It may have made room for an earlier one.
    if old and is_gapless:
        _make_room(release, sleepers, settings)
        wait_until(lambda: has_room(release, settings), min(LATE_MEMORY_SECONDS, settings.memory_wait_seconds))
    if old and not (is_gapless and has_room(release, settings)):
        retire(old, settings)
        old = None
    _make_room(release, sleepers, settings)
    port = next(port for port in port_pair(release.port) if not old or port != old.port)
    engine = start(release, port, key, settings)
    time.sleep(OVERLAP_SECONDS)  # before the old engine, or the next replica, closes its port
    if old:
        retire(old, settings)
    if not is_wanted:
        retire(engine, settings)


def _make_room(release: Release, sleepers: Collection[str], settings: Settings) -> None:
    """Stop the on-demand engines that are in its way."""
    running = {engine: load_release(engine.release) for engine in known_engines()}
    awake = [Awake.of(*item) for item in running.items() if item[0].name in sleepers and item[0].name != release.name]
    others = sum(one.budget_gib for one in running.values()) - sum(one.budget_gib for one in awake)
    for one in making_room(release.budget_gib, settings.budgets_gib - others, awake):
        retire(one.engine, settings)
