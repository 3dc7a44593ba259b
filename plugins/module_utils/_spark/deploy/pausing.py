"""Give the Spark's memory back for other work, and take it again. The supervisor stops and starts the engines."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Iterable

from ..._shared.coerce import as_text
from ..._shared.errors import SparkedgeError
from ..._shared.meminfo import read_meminfo
from ..._shared.model.wire import Wire
from ..._shared.systemd import is_running
from ..agent.disk import make_room
from ..agent.engine import known_engines
from ..agent.lifecycle import SUPERVISOR_UNIT
from ..agent.pauses import EVERY_MODEL, Pause, find_pause, load_pauses, save_pauses
from ..agent.progress import last_said, wait_until
from ..agent.readiness import available_gib, has_memory_settled, pool_share_gib
from ..agent.release import Release, by_name, load_release
from ..agent.settings import Settings, needed_settings
from ..agent.state import load_state
from ..agent.status import model_statuses

DEFAULT_MESSAGE = "The model is paused, to free its machine for other work."
HELD_SHARE = 0.75  # of its budget, which includes the peak of its start, a serving engine holds at least this


def pause(model: str, notice: object, check_mode: bool) -> Wire:
    if not (chosen := _chosen(model)):
        return {"expected_gib": 0.0}
    before, message = load_pauses(), as_text(notice or DEFAULT_MESSAGE, "spark_vllm_pause_message")
    names, expected_gib = [*chosen, *([] if model else [EVERY_MODEL])], _expected_gib(chosen, needed_settings())
    added = {name: Pause(before[name].since if name in before else time.time(), message) for name in names}
    return {**_keep({**before, **added}, check_mode), "expected_gib": expected_gib}


def resume(model: str, check_mode: bool) -> Wire:
    if not (chosen := _chosen(model)):
        return {}
    _check_memory([release for name, release in chosen.items() if find_pause(name)], needed_settings())
    others = {name: one for name, one in load_pauses().items() if model and name not in (model, EVERY_MODEL)}
    return _keep(others, check_mode)


def settle(model: str, expected_gib: float, wait: int, deadline: float = 0.0) -> Wire:
    """Wait until the supervisor has done what is recorded."""
    if not (chosen := _chosen(model)):
        return {}
    if waiting := _await_supervisor(chosen, needed_settings(), wait):
        return waiting
    return _await_memory(expected_gib, deadline, needed_settings(), wait) if any(map(find_pause, chosen)) else {}


def _chosen(model: str) -> dict[str, Release]:
    return {name: release for name, release in by_name(load_state().current).items() if model in ("", name)}


def _keep(pauses: dict[str, Pause], check_mode: bool) -> Wire:
    is_new = pauses != load_pauses()
    if is_new and not check_mode:
        make_room()
        save_pauses(pauses)
    return {"changed": is_new}


def _expected_gib(pausing: Collection[str], settings: Settings) -> float:
    """What will be available once the GPU's driver has let go, which it does long after an engine has ended."""
    running = [load_release(engine.release) for engine in known_engines()]
    leaving = sum(pool_share_gib(one, settings) for one in running if one.name in pausing)
    staying = sum(pool_share_gib(one, settings) for one in running) - leaving
    if not (settings.gpu and leaving):
        return 0.0
    return round(min(available_gib() + HELD_SHARE * leaving, (settings.budgets_gib or math.inf) - staying), 1)


def _check_memory(resuming: Iterable[Release], settings: Settings) -> None:
    running = {engine.name for engine in known_engines()}
    stopped = [one for one in resuming if one.entry.enabled and one.name not in running]
    shares = [(one.entry.on_demand, pool_share_gib(one, settings)) for one in stopped]
    # Of the models that run on demand, the largest stands for all.
    needed = sum(gib for sleeps, gib in shares if not sleeps) + max(
        (gib for sleeps, gib in shares if sleeps), default=0
    )
    if needed and available_gib() < needed + settings.floor_gib:
        raise SparkedgeError(
            f"The paused models need {needed:.1f} GiB above the guard's floor of {settings.floor_gib:g}, and only "
            f"{available_gib():.1f} GiB is available. They stay paused. End the other work, then run this again."
        )


def _await_supervisor(models: Iterable[str], settings: Settings, wait: int) -> Wire | None:
    def unsettled() -> list[str]:
        running = {engine.name for engine in known_engines()}
        statuses = [one for one in model_statuses(settings) if one.name in models]
        for failed in (one for one in statuses if one.state == "given_up"):
            raise SparkedgeError(f"{failed.name} has used up its restarts. See status.yml and logs.yml.")
        return [
            one.name for one in statuses if one.state in ("starting", "down") or (one.is_paused and one.name in running)
        ]

    if unsettled() and not is_running(SUPERVISOR_UNIT):
        raise SparkedgeError("The supervisor is not running, so no engine stops or starts. Run site.yml.")
    has_settled = wait_until(lambda: not unsettled(), wait, pause=1)
    return None if has_settled else {"finished": False, "progress": last_said()}


def _await_memory(expected: float, deadline: float, settings: Settings, wait: int) -> Wire:
    deadline = deadline or time.monotonic() + settings.memory_wait_seconds
    patience = min(deadline - time.monotonic(), wait)
    is_free = wait_until(lambda: available_gib() >= expected and has_memory_settled(), patience)
    free = f"{available_gib():.1f} of {read_meminfo()['MemTotal']:.1f} GiB is free"
    if not is_free and time.monotonic() < deadline:
        return {"finished": False, "progress": f"waiting for the memory: {free}", "rejoin": {"deadline": deadline}}
    late = (
        f"The engines have stopped, but after {settings.memory_wait_seconds} s only {free}, not {expected:.1f}. "
        "Other work has taken it, or the GPU's driver still holds it: see nvidia-smi."
    )
    return {"changes": [f"{free}."], "warnings": [late] if available_gib() < expected else []}
