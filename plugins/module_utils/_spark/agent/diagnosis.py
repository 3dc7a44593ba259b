"""Why an engine failed, in words for the operator."""

from __future__ import annotations

import time
from contextlib import suppress

from ..._shared.errors import DamagedFile
from ..._shared.files import read_document, write_document
from ..._shared.model.wire import Wire
from ..._shared.paths import STATE
from ..._shared.process import attempt
from ..guard.incidents import read_incidents
from ..image.advice import advise, relevant_lines
from .engine import Engine

FAILURES = STATE / "failures"
KEPT_LINES = 5000
STATE_FORMAT = "{{.State.Status}} {{.State.ExitCode}} {{.State.Error}}"


def diagnose(engine: Engine, symptom: str) -> str:
    """The symptom, then the guard's part in it, advice and the telling lines of the log."""
    inspected = attempt("docker", "inspect", "--format", STATE_FORMAT, engine.container, timeout=10)
    status, exit_code, refusal = (*inspected.stdout.strip().split(" ", 2), "", "")[:3]
    # A container that never ran has no log. Docker says why, and for one that was never made the symptom does.
    log = refusal or (engine.log() if status in ("running", "exited") else "")
    lines = [symptom, *(item.summary for item in read_incidents(engine.since) if item.subject == engine.instance)]
    if status == "exited":
        lines.append(f"The container exited with status {exit_code}.")
    cause = "\n".join([*lines, *advise(log or symptom), *(f"  | {line}" for line in relevant_lines(log))])
    kept = {"time": time.time(), "cause": cause, "log": refusal or (log and engine.log(KEPT_LINES))}
    with suppress(OSError):  # The container is about to go, and its log with it.
        write_document(FAILURES / f"{engine.name}.json", kept, mode=0o600)
    return cause


def last_failure(model: str) -> Wire | None:
    with suppress(DamagedFile):
        return read_document(FAILURES / f"{model}.json")
    return None


def failed_models() -> list[str]:
    return sorted(path.stem for path in FAILURES.glob("*.json"))
