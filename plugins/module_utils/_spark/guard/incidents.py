"""What went wrong on this host: one small file an incident, written by the guard and by the engines' supervisor."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.paths import STATE

INCIDENTS = STATE / "incidents"
# Counted by kind, so that a run of crashes cannot push out the one memory incident that explains them.
KEPT_OF_EACH_KIND = 20


@dataclass(frozen=True)
class Incident:
    time: float
    kind: str
    subject: str
    summary: str
    details: Mapping[str, Any] = field(default_factory=dict)  # which there are depends on the kind


def record(kind: str, subject: str, summary: str, *, folder: Path = INCIDENTS, **details: Any) -> None:
    """`summary` is one sentence. It goes to failed runs and to the webhook, so it must hold no secret."""
    path = folder / f"{time.time_ns()}-{kind}.json"
    write_document(path, {"time": time.time(), **details, "kind": kind, "subject": subject, "summary": summary})
    # The new file is spared by name: after a power cut the clock may be behind, and it would sort as the oldest.
    others = sorted(set(folder.glob(f"*-{kind}.json")) - {path}, reverse=True)
    for old in others[KEPT_OF_EACH_KIND - 1 :]:
        old.unlink(missing_ok=True)


def read_incidents(since: float = 0.0, folder: Path = INCIDENTS) -> list[Incident]:
    """Oldest first. Files that cannot be read are left out."""
    incidents = []
    for path in folder.glob("*.json"):
        with suppress(OSError, SparkedgeError, KeyError, TypeError):
            stored = read_document(path) or {}
            when, kind, subject, summary = map(stored.pop, ("time", "kind", "subject", "summary"))
            if when >= since:
                incidents.append(Incident(when, kind, subject, summary, stored))
    return sorted(incidents, key=lambda incident: incident.time)


def ended_by_guard(subject: str, since: float, patience_s: float = 2.0, folder: Path = INCIDENTS) -> str | None:
    """The summary of the incident, if the guard ended this workload.

    The guard kills first and writes afterwards, so whoever has just seen the death must allow it a moment.
    """
    deadline = time.monotonic() + patience_s
    while True:
        for incident in reversed(read_incidents(since, folder)):
            if (incident.kind, incident.subject) == ("memory", subject):
                return incident.summary
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.1)
