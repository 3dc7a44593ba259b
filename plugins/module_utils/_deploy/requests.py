"""Ask the host for a switch and wait for it. The switch runs under systemd, so it outlives the connection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from .._engine.group import fetch_report
from .._engine.progress import last_said, wait_until
from .._engine.release import Release, by_name, load_release
from .._engine.settings import load_settings
from .._engine.state import STAGED_FILE, State, Target, find_staged, load_state
from .._engine.status import model_statuses
from .._engine.switch import OUTCOME_FILE, REQUEST_FILE, SWITCH_UNIT, plan_for
from .._engine.way_back import rollback_target
from .._errors import SparkedgeError
from .._files import read_document, write_document
from .._model.wire import Wire
from .._systemd import is_running, journal, systemctl


def request_switch(to: str, model: str | None, rejoin: bool, wait: int | None, check_mode: bool) -> Wire:
    if rejoin:
        return _await_outcome(to, wait)
    if waiting := unfinished_switch(wait):
        return waiting
    if check_mode and to == "staged" and find_staged() is None:  # A real run would have staged its releases by now.
        return _finished(changed=False)
    state = load_state()
    target = _target(state, to, model)
    steps = plan_for(target.releases)
    if (target.releases, target.rejected) == (state.current, state.rejected) and not (steps.starts or steps.stops):
        return _finished(changed=False)
    if check_mode:
        return _finished(changed=True)
    OUTCOME_FILE.unlink(missing_ok=True)
    write_document(REQUEST_FILE, asdict(target))
    systemctl("start", SWITCH_UNIT)
    return _await_outcome(to, wait)


def unfinished_switch(wait: int | None) -> Wire | None:
    """The result for a caller that has to ask again, or None once no switch is under way."""
    if wait_until(lambda: not is_running(SWITCH_UNIT), float("inf") if wait is None else wait, pause=0.5):
        return None
    return {"finished": False, "progress": last_said()}


def _target(state: State, to: str, model: str | None) -> Target:
    if to == "staged":
        if (staged := find_staged()) is None:
            raise SparkedgeError(f"{STAGED_FILE} is missing or damaged. Run site.yml, which writes it.")
        return staged
    current = by_name(state.current)
    left = [one.id for name, one in current.items() if (name == model if model else one.id not in state.last_good)]
    return Target(state.current, rejected=state.rejected) if any(map(_is_led, left)) else rollback_target(state, model)


def _is_led(release_id: str) -> bool:
    """Whether this is a rank that its leader, which rolls back first, wants to keep."""
    release = load_release(release_id)
    report = fetch_report(release.leader) if release.follows else None
    return report is not None and release.group_id in report.current


def _await_outcome(to: str, wait: int | None) -> Wire:
    if waiting := unfinished_switch(wait):
        return {**waiting, "changed": True, "rejoin": {"rejoin": True}}
    outcome = read_document(OUTCOME_FILE)
    if outcome is None:
        raise SparkedgeError(
            f"The switch was cut off, and the host returns to its last good deployment.\n{journal(SWITCH_UNIT)}",
            changed=True,
        )
    if outcome["error"]:
        raise SparkedgeError(outcome["error"], changed=True)
    return {**_finished(changed=True), "changes": list(describe_rollback(load_state())) if to == "last_good" else []}


def describe_rollback(state: State) -> Iterator[str]:
    """Right after it, when the deployment that was left is the previous one."""
    before, after = by_name(state.last_good), by_name(state.current)
    for name in {**before, **after}:
        left, now = before.get(name), after.get(name)
        if left and left != now:
            yield f"{name} left {_describe(left)}{'' if now else ', and is no longer served'}."
        if now and left != now:
            yield f"{name} returned to {_describe(now)}."
        if left and now and (keys := [key for key, value in vars(now.entry).items() if value != vars(left.entry)[key]]):
            yield f"{name}: the two differ in {', '.join(keys)}."


def _describe(release: Release) -> str:
    weights = release.entry.path or f"{release.entry.repo} at {str(release.weights.commit)[:12]}"
    return f"{release.id} ({weights}, on {release.entry.image})"


def _finished(changed: bool) -> Wire:
    settings = load_settings()
    models = list(map(asdict, model_statuses(settings))) if settings else []
    return {"changed": changed, "finished": True, "models": models, "changes": []}
