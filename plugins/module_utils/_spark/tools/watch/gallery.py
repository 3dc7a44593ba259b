"""Pictures of everything that a host has on record."""

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ...._shared.errors import SparkedgeError
from ...._shared.files import read_document
from ...._shared.paths import STATE
from ...guard.incidents import read_incidents
from .picture import draw
from .trace import from_document


def draw_records(state: Path = STATE) -> dict[str, Any]:
    pictures, warnings = {}, []
    for path in sorted(state.glob("starts/*.json")):
        try:
            pictures[f"start-{path.stem}.svg"] = draw(from_document(read_document(path) or {}))
        except SparkedgeError as error:
            warnings.append(f"Left out {path}: {error}")
    for incident in read_incidents(folder=state / "incidents"):
        if incident.details.get("samples"):
            moment = f"{datetime.fromtimestamp(incident.time, timezone.utc):%Y%m%dT%H%M%S}"
            trace = from_document({**incident.details, "subject": incident.subject, "summary": incident.summary})
            pictures[f"incident-{moment}-{incident.subject}.svg"] = draw(trace)
    return {"pictures": pictures, "warnings": warnings}
