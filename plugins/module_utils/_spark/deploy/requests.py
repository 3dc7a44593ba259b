"""Ask the host for a switch and wait for it. The switch runs under systemd, so it outlives the connection."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.model.history import History
from ..._shared.model.wire import Wire
from ..._shared.systemd import journal, systemctl
from ..agent.host import Host
from ..agent.key import read_key, stage_key, staged_key
from ..agent.measures import excess_warnings
from ..agent.progress import OUTCOME_FILE, REQUEST_FILE, SWITCH_UNIT, unfinished_switch
from ..agent.release import Release, by_name
from ..agent.settings import load_settings
from ..agent.speed import speed_warnings
from ..agent.state import (
    BEFORE_FILE,
    STAGED_FILE,
    State,
    Target,
    find_staged,
    find_state,
    keep_history,
    load_staged,
    load_state,
)
from ..agent.status import model_statuses
from ..agent.switch import plan_for
from ..agent.system_host import SystemHost


def switch_to_staged(history: Wire, is_rollback: bool, wait: int, check_mode: bool, rejoin: bool = False) -> Wire:
    if rejoin:
        return _await_outcome(wait, is_rollback)
    if waiting := unfinished_switch(wait):
        return waiting
    if (target := find_staged()) is None:
        if check_mode:  # A real run would have staged its releases by now.
            return _finished(changed=False)
        raise SparkedgeError(f"{STAGED_FILE} is missing or damaged. Run site.yml, which writes it.")
    if check_mode:
        return _finished(changed=_differs(target, staged_key()))
    keep_history(History.from_wire(history))
    return _await_outcome(wait, is_rollback) if _request(target, staged_key()) else _finished(changed=False)


def switch_back(api_key: str, wait: int, rejoin: bool = False) -> Wire:
    """To the releases and the key that the host had when this run staged others."""
    if rejoin:
        return _await_outcome(wait)
    if waiting := unfinished_switch(wait):
        return waiting
    if (before := find_state(BEFORE_FILE)) is None:
        raise SparkedgeError(f"{BEFORE_FILE} is missing or damaged. Run rollback.yml.")
    target = Target(before.current, load_staged().gapless, before.rejected)
    target.stage()
    return _await_outcome(wait) if _request(target, api_key or read_key(), undoes=True) else _finished(changed=False)


def _request(target: Target, key: str, **more: bool) -> bool:
    """Whether the host has anything to do."""
    is_needed = _differs(target, key)
    stage_key(key)
    if is_needed:
        OUTCOME_FILE.unlink(missing_ok=True)
        write_document(REQUEST_FILE, {**asdict(target), **more})
        systemctl("start", SWITCH_UNIT)
    return is_needed


def _differs(target: Target, key: str) -> bool:
    settings = load_settings()
    return not settings or needs_switch(SystemHost(settings), target, by_name(target.releases).values(), key)


def needs_switch(host: Host, target: Target, releases: Iterable[Release], key: str) -> bool:
    state, steps = host.state(), plan_for(host, releases, key)
    is_same = (target.releases, target.rejected, key) == (state.current, state.rejected, host.key())
    return not is_same or bool(steps.starts or steps.stops)


def _await_outcome(wait: int, is_rollback: bool = False) -> Wire:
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
    changes = list(describe_rollback(load_state())) if is_rollback else []
    current, settings = load_state().current, load_settings()
    excess = excess_warnings(by_name(current).values()) if settings and settings.unified_memory else []
    return {**_finished(changed=True), "changes": changes, "warnings": [*speed_warnings(current), *excess]}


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
    models = list(map(asdict, model_statuses(load_settings())))
    return {"changed": changed, "models": models}
