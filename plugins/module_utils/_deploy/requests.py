"""Ask the host for a switch and wait for it. The switch runs under systemd, so it outlives the connection."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._coerce import suggest
from .._engine.group import ask
from .._engine.progress import last_said, wait_until
from .._engine.release import by_name, load_release
from .._engine.settings import load_settings
from .._engine.state import Deployment, State, load_staged, load_state
from .._engine.status import model_statuses
from .._engine.switch import OUTCOME_FILE, REQUEST_FILE, SWITCH_UNIT, plan_for
from .._errors import SparkedgeError
from .._files import read_document, write_document
from .._systemd import is_running, journal, systemctl


def request_switch(to: str, model: str | None, rejoin: bool, wait: int | None, check_mode: bool) -> dict[str, Any]:
    if rejoin:
        return _await_outcome(wait)
    if waiting := unfinished_switch(wait):
        return waiting
    state = load_state()
    target = load_staged() if to == "staged" else rollback_target(state, model)
    steps = plan_for(target.releases)
    if (target.releases, target.rejected) == (state.current, state.rejected) and not (steps.starts or steps.stops):
        return _finished(changed=False)
    if check_mode:
        return _finished(changed=True)
    OUTCOME_FILE.unlink(missing_ok=True)
    write_document(REQUEST_FILE, asdict(target))
    systemctl("start", SWITCH_UNIT)
    return _await_outcome(wait)


def unfinished_switch(wait: int | None) -> dict[str, Any] | None:
    """The result for a caller that has to ask again, or None once no switch is under way."""
    if wait_until(lambda: not is_running(SWITCH_UNIT), float("inf") if wait is None else wait, pause=0.5):
        return None
    return {"finished": False, "progress": last_said()}


def rollback_target(state: State, model: str | None) -> Deployment:
    current = by_name(state.current)
    if model and model not in current:
        raise SparkedgeError(f"No model '{model}' is deployed here.{suggest(model, current)}")
    if model:
        earlier = [known for known in state.history[model] if known != current[model].id][-1:]
        releases = [earlier[0] if name == model else one.id for name, one in current.items()] if earlier else []
    else:
        releases = state.last_good
    left = [release_id for release_id in state.current if release_id not in releases]
    if any(map(_is_led, left)):
        return Deployment(state.current, rejected=state.rejected)
    if not releases:
        raise SparkedgeError(f"{model or 'This host'} has no earlier release to return to.")
    rejected = [release_id for release_id in dict.fromkeys([*state.rejected, *left]) if release_id not in releases]
    return Deployment(releases, state.gapless, rejected)


def _is_led(release_id: str) -> bool:
    """Whether this is a rank that its leader, which rolls back first, wants to keep."""
    release = load_release(release_id)
    word = ask(release.leader) if release.follows else None
    return word is not None and release.group_id in word.current


def _await_outcome(wait: int | None) -> dict[str, Any]:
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
    return _finished(changed=True)


def _finished(changed: bool) -> dict[str, Any]:
    settings = load_settings()
    return {"changed": changed, "finished": True, "models": model_statuses(settings) if settings else []}
