"""The deployment as it stands, for the status screen, the edge and monitoring."""

from __future__ import annotations

import time
from typing import Any

from .._files import write_document
from .._paths import RUNTIME
from .engine import STARTING, live_engines
from .release import by_name, port_pair
from .settings import Settings
from .state import load_state

STATUS_FILE = RUNTIME / "status.json"


def model_statuses(settings: Settings) -> list[dict[str, Any]]:
    state, engines = load_state(), live_engines()
    statuses = []
    for name, release in by_name(state.current).items():
        own = sorted((engine for engine in engines if engine.name == name), key=lambda engine: engine.stage == STARTING)
        failures = state.failures.get(name, 0)
        if own:
            condition = "starting" if own[0].stage == STARTING else "serving"
        else:
            condition = "given_up" if settings.has_given_up(failures) else "down"
        statuses.append(
            {
                **{key: release.entry[key] for key in ("name", "served_names", "task", "repo", "image", "profile")},
                "release": release.id,
                "commit": release.weights["commit"],
                "image_id": release.image["id"],
                "snapshot": release.snapshot,
                "max_model_len": release.max_model_len,
                "published_speed": release.entry["published_speed"],
                "budget_gib": release.budget_gib,
                "rank": release.group.rank if release.group else 0,
                "ports": list(port_pair(release.port)),
                "port": own[0].port if own else release.port,
                "container": own[0].container if own else None,
                "running": bool(own),
                "state": condition,
                "failures": failures,
            }
        )
    return statuses


def publish_status(settings: Settings) -> None:
    write_document(STATUS_FILE, {"time": time.time(), "models": model_statuses(settings)})
