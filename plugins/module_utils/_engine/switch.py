"""A switch: bring the host to a new deployment, or back to the one that it had."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import SparkedgeError
from .._files import read_document, write_document
from .._guard.incidents import record
from .._model.planned import port_pair
from .._paths import RUNTIME
from .engine import FOLLOWING, IN_SERVICE, Engine, known_engines, live_engines
from .hand_made import resume_hand_made, stop_hand_made
from .key import key_digest
from .lifecycle import retire, start, start_at_boot
from .locks import locked
from .progress import say
from .readiness import has_room
from .release import Release, by_name, load_release
from .settings import Settings
from .state import State, Target, load_state
from .status import publish_status
from .way_back import begin_probation, check_startable

SWITCH_UNIT = "sparkedge-switch.service"
REQUEST_FILE = RUNTIME / "switch-request.json"
OUTCOME_FILE = RUNTIME / "switch-outcome.json"
OVERLAP_SECONDS = 3  # longer than the edge remembers that a port was closed


@dataclass(frozen=True)
class Plan:
    stops: list[Engine]
    starts: list[tuple[Release, Engine | None]]  # each with the engine that it replaces


def plan(target: Sequence[Release], engines: Sequence[Engine], digest: str) -> Plan:
    """The steps from these live engines to the target. Ranks above 0 are their leader's business."""
    kept, starts = [], []
    for release in target:
        own = [engine for engine in engines if engine.name == release.name and engine.stage in (*IN_SERVICE, FOLLOWING)]
        exact = [engine for engine in own if (engine.release, engine.key_digest) == (release.id, digest)]
        old = next(iter(exact or own), None)
        kept.append(old)
        if not exact and not release.follows:
            starts.append((release, old))
    # Models that shrink go first, to make room for those that grow.
    starts.sort(key=lambda step: step[0].budget_gib - (load_release(step[1].release).budget_gib if step[1] else 0))
    return Plan([engine for engine in engines if engine not in kept], starts)


def plan_for(release_ids: Sequence[str]) -> Plan:
    return plan(list(by_name(release_ids).values()), live_engines(), key_digest())


def run_requested_switch(settings: Settings) -> None:
    request = read_document(REQUEST_FILE)
    if request is None:
        raise SparkedgeError("No switch has been requested. Run site.yml or rollback.yml.")
    try:
        with locked():
            switch(Target(**request), settings)
    except SparkedgeError as error:
        say(str(error))
        write_document(OUTCOME_FILE, {"error": str(error)})
    else:
        write_document(OUTCOME_FILE, {"error": None})


def switch(target: Target, settings: Settings) -> None:
    """The state changes last, so whatever cuts this off leaves the old deployment as the one to run."""
    state = load_state()
    check_startable(release for release, _ in plan_for(target.releases).starts)
    try:
        if target.takes_over:
            state.note_stopped_hand_made(target.takes_over)
            start_at_boot()
            stop_hand_made(target.takes_over)
        _converge(target.releases, target.gapless, settings)
    except SparkedgeError as error:
        ending = _go_back(state, target, settings)
        record("rollback", ", ".join(by_name(target.releases)), f"{str(error).splitlines()[0]} {ending}")
        raise SparkedgeError(f"{error}\n{ending}") from error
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
    if set(current) == set(failed.releases):
        return "There is no other deployment to return to. If the engine key changed, run site.yml again."
    say("returning to the last good deployment")
    try:
        _converge(current, failed.gapless, settings)
    except SparkedgeError as error:
        return f"The last good deployment did not come back either: {error}"
    if restore_hand_made(state):
        return "The hand-made engine was started again, without its restart policy."
    return f"The last good deployment is serving: {', '.join(current)}." if current else "Nothing served before."


def _converge(release_ids: Sequence[str], gapless: Sequence[str], settings: Settings) -> None:
    steps = plan_for(release_ids)
    for engine in [*(engine for engine in known_engines() if not engine.is_alive()), *steps.stops]:
        retire(engine, settings)
    for release, old in steps.starts:
        if old and not (release.name in gapless and has_room(release, settings)):
            retire(old, settings)
            old = None
        start(release, next(port for port in port_pair(release.port) if not old or port != old.port), settings)
        time.sleep(OVERLAP_SECONDS)  # before the old engine, or the next replica, closes its port
        if old:
            retire(old, settings)
