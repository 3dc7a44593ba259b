"""The guard's and the deployment's state in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._shared.meminfo import GIB
from ..._shared.metrics import gauge
from .incidents import Incident
from .protection import MEASURES

Document = Mapping[str, Any]
MODEL_STATES = ("serving", "starting", "down", "given_up", "asleep", "paused", "disabled")
DAY_S = 86400


def render_metrics(
    now: float, armed: Document | None, status: Document | None, incidents: Sequence[Incident], undelivered: int | None
) -> str:
    """`armed` and `status` are the guard's and the supervisor's files. `undelivered` is None without a webhook."""
    lines = [
        *gauge("report_timestamp_seconds", "When this file was written.", [({}, now)]),
        *_guard(armed),
        *(_deployment(status) if status else ()),
        *_incidents(incidents, now),
    ]
    if undelivered is not None:
        lines += gauge("webhook_pending", "Incidents that the webhook has yet to accept.", [({}, undelivered)])
    return "".join(f"{line}\n" for line in lines)


def _guard(armed: Document | None) -> Iterator[str]:
    yield from gauge("guard_armed", "1 while the guard watches memory.", [({}, armed is not None)])
    if armed:
        yield from gauge("guard_floor_bytes", "Available memory at which it acts.", [({}, armed["floor_gib"] * GIB)])
        measures = [({"measure": name}, name not in armed["warnings"]) for name in MEASURES]
        yield from gauge("guard_protected", "1 for each measure that keeps the guard itself running.", measures)


def _deployment(status: Document) -> Iterator[str]:
    models = [({"model": model["name"]}, model) for model in status["models"]]
    yield from gauge("status_timestamp_seconds", "When the supervisor last reported.", [({}, status["time"])])
    yield from gauge(
        "model_info",
        "What is deployed.",
        [
            ({**name, **{key: model[key] or "" for key in ("release", "repo", "commit", "image")}}, 1)
            for name, model in models
        ],
    )
    yield from gauge(
        "model_state",
        "1 for the state that the model is in.",
        [({**name, "state": state}, model["state"] == state) for name, model in models for state in MODEL_STATES],
    )
    failures = [(name, model["failures"]) for name, model in models]
    yield from gauge("model_failures", "Failures that count against the restart limit.", failures)
    budgets = [(name, model["budget_gib"] * GIB) for name, model in models]
    yield from gauge("model_budget_bytes", "The memory planned for the model.", budgets)


def _incidents(incidents: Sequence[Incident], now: float) -> Iterator[str]:
    # Gauges, because old incidents are deleted and a counter may never fall.
    times: dict[tuple[str, str], list[float]] = {}
    for incident in incidents:
        times.setdefault((incident.kind, incident.subject), []).append(incident.time)
    groups = [({"kind": kind, "subject": subject}, seen) for (kind, subject), seen in sorted(times.items())]
    latest = [(labels, max(seen)) for labels, seen in groups]
    yield from gauge("incident_timestamp_seconds", "When the last such incident happened.", latest)
    recent = [(labels, sum(now - time < DAY_S for time in seen)) for labels, seen in groups]
    yield from gauge("incidents_last_day", "Incidents on record from the last 24 hours.", recent)
