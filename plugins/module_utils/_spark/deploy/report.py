"""How a Spark is doing, as lines for a person."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ..._shared.copies import read_sound
from ..._shared.durations import duration
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document
from ..._shared.http import Endpoint
from ..._shared.meminfo import read_meminfo
from ..._shared.model.task import TASKS
from ..._shared.model.waking import STOPPED_ON_PURPOSE
from ..._shared.model.wire import Wire
from ..._shared.paths import CACHE, CONFIG, RUNTIME, STATE
from ..._shared.systemd import is_running
from ..agent import disk
from ..agent.engine import find_engine
from ..agent.firewall import is_firewall_intact
from ..agent.key import read_key
from ..agent.lifecycle import SUPERVISOR_UNIT
from ..agent.pauses import find_pause
from ..agent.release import load_release
from ..agent.settings import Settings, find_settings
from ..agent.speed import speed_lines
from ..agent.state import load_state
from ..agent.status import ModelStatus, model_statuses
from ..agent.trace import last_start
from ..agent.unit_hooks import GUARD_UNIT
from ..guard.incidents import read_incidents
from ..guard.service import ARMED
from ..host.faults import hardware_faults
from .damage import find_damage
from .rejections import rejection_lines
from .survey import survey

INCIDENT_DAYS = 7
INCIDENTS_SHOWN = 5


def examine(reveal_key: bool, take_over: str | None) -> Wire:
    damage = [f"FAULT: {fault}. Run site.yml" for fault in find_damage()]
    try:
        settings = find_settings()
        models = model_statuses(settings)
        findings = _examine(models, settings) if settings and models else {"serving": False, "lines": ["no model"]}
        found = {**survey(reveal_key, take_over), **findings}
    except SparkedgeError as error:
        if not damage:
            raise
        found = {"lines": [str(error)]}
    return {**found, "serving": not damage and found["serving"], "lines": [*damage, *found["lines"]]}


def _examine(models: list[ModelStatus], settings: Settings) -> Wire:
    trials = [_try(model, settings) for model in models]
    memory = read_meminfo()
    used, budgets = (
        memory["MemTotal"] - memory["MemAvailable"],
        sum(model.budget_gib for model in models if model.running),
    )
    guard = "armed" if is_running(GUARD_UNIT) else "NOT RUNNING"
    incidents = read_incidents(time.time() - INCIDENT_DAYS * 86400)
    checks = {
        **{
            f"the disk of {folder} is full. Free some space, or run prune.yml": not disk.is_full(folder)
            for folder in (STATE, CONFIG, CACHE, RUNTIME)
        },
        "the firewall's rules are not ours. Run site.yml": is_firewall_intact(),
        "the supervisor is not running, so nothing restarts an engine. Run site.yml": is_running(SUPERVISOR_UNIT),
    }
    faults = [f"FAULT: {fault}" for fault, is_sound in checks.items() if not is_sound]
    lines = [
        *faults,
        *(line for model, (_, said) in zip(models, trials) for line in _model_lines(model, said)),
        *speed_lines(),
        *rejection_lines(map(load_release, load_state().rejected)),
        f"memory: {used:.1f} of {memory['MemTotal']:.1f} GiB in use, {budgets:.1f} forecast for the models",
        f"guard: {guard}, floor {settings.floor_gib:g} GiB, {memory['MemAvailable']:.1f} GiB available",
        *(f"  {warning}" for warning in (read_sound(ARMED, read_document) or {}).get("warnings", {}).values()),
        f"incidents in {INCIDENT_DAYS} days: {len(incidents)}",
        *(
            f"  {time.strftime('%F %T', time.localtime(item.time))} {item.kind}: {item.summary}"
            for item in incidents[-INCIDENTS_SHOWN:]
        ),
        *(f"hardware: {fault}" for fault in hardware_faults()),
    ]
    return {"serving": not faults and all(serves for serves, _ in trials), "lines": lines}


def _try(model: ModelStatus, settings: Settings) -> tuple[bool, str]:
    if pause := model.enabled and find_pause(model.name):
        return True, pause.describe()
    # A request would count as a use, and so keep an on-demand model awake.
    if model.state in STOPPED_ON_PURPOSE or (model.on_demand and model.running):
        return True, model.state
    if model.state != "serving":
        return False, f"NOT SERVING: {model.state}, after {model.failures} failures"
    if model.rank:
        return True, f"running as rank {model.rank}"
    began = time.monotonic()
    engine = find_engine(f"{model.name}-{model.port}")
    endpoint = Endpoint(f"http://127.0.0.1:{model.port}", engine.key if engine else read_key(), settings.gate_seconds)
    try:
        said = TASKS[model.task].ask(endpoint, model.name)
    except SparkedgeError as error:
        return False, f"NOT SERVING: {error}"
    return True, f"answered in {time.monotonic() - began:.1f} s: {' '.join(said.split())[:60]}"


def _model_lines(model: ModelStatus, said: str) -> Iterator[str]:
    yield f"{model.name} on port {model.port}: {said}"
    yield (f"  weights: {model.repo} at {model.commit[:12]}" if model.commit else f"  weights: {model.snapshot}")
    yield f"  image: {model.image} ({model.image_id[:19]})"
    if phases := last_start(model.name):
        parts = ", ".join(f"{phase} {duration(seconds)}" for phase, seconds in phases.items())
        yield f"  last start: {duration(sum(phases.values()))} ({parts})"
