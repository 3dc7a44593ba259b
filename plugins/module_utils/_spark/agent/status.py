"""The deployment as it stands, for the status screen, the edge and monitoring."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from ..._shared.files import write_document
from ..._shared.model.fleet import Replica
from ..._shared.model.planned import port_pair
from ..._shared.model.waking import ASLEEP, DISABLED, PAUSED
from ..._shared.model.wire import Wire, build
from ..._shared.paths import RUNTIME
from .engine import FAILED, STARTING, live_engines
from .pauses import find_pause
from .release import Release, by_name
from .settings import Settings
from .state import load_state

STATUS_FILE = RUNTIME / "status.json"


@dataclass(frozen=True)
class ModelStatus(Replica):
    repo: str | None
    image: str
    profile: str | None
    published_speed: Wire | None
    commit: str | None
    image_id: str
    snapshot: str
    budget_gib: float
    port: int
    container: str | None
    running: bool
    state: str  # starting, serving, down, given_up, asleep, paused or disabled
    failures: int


def replica_of(release: Release) -> Replica:
    return build(
        Replica,
        release.entry.to_wire(),
        rank=release.group.rank if release.group else 0,
        ports=list(port_pair(release.port)),
        engine_names=release.engine_names,
        release=release.id,
        is_paused=bool(find_pause(release.name)),
        max_model_len=release.max_model_len or None,
    )


def model_statuses(settings: Settings | None) -> list[ModelStatus]:
    state, engines = load_state(), [engine for engine in live_engines() if engine.stage != FAILED]
    statuses = []
    for name, release in by_name(state.current).items():
        own = sorted((engine for engine in engines if engine.name == name), key=lambda engine: engine.stage == STARTING)
        failures = state.failures.get(name, 0)
        if not release.entry.enabled or find_pause(name):
            condition = PAUSED if release.entry.enabled else DISABLED
        elif own:
            condition = "starting" if own[0].stage == STARTING else "serving"
        elif settings and settings.has_given_up(failures):
            condition = "given_up"
        else:
            condition = ASLEEP if release.entry.on_demand else "down"
        statuses.append(
            build(
                ModelStatus,
                release.entry.to_wire(),
                **vars(replica_of(release)),
                commit=release.weights.commit,
                image_id=release.image.id,
                snapshot=release.snapshot,
                budget_gib=release.budget_gib,
                port=own[0].port if own else release.port,
                container=own[0].container if own else None,
                running=bool(own),
                state=condition,
                failures=failures,
            )
        )
    return statuses


def publish_status(settings: Settings, loads: Mapping[str, Wire] | None = None) -> None:
    models = [{**asdict(one), "load": (loads or {}).get(f"{one.name}-{one.port}")} for one in model_statuses(settings)]
    write_document(STATUS_FILE, {"time": time.time(), "models": models})
