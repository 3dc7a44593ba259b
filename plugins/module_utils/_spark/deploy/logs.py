"""A model's engine log, whichever port it is on."""

from __future__ import annotations

from ..._shared.coerce import as_int, suggest
from ..._shared.model.wire import Wire
from ..agent.engine import known_engines
from ..agent.release import by_name
from ..agent.state import load_state
from ..guard.incidents import read_incidents

MOST_LINES = 100_000


def read_logs(model: str | None, lines: object) -> Wire:
    count = as_int(lines, "lines", 1, MOST_LINES)
    current = by_name(load_state().current)
    names = {name: name for name in (*current, *(engine.name for engine in known_engines()))}
    known = {**{alias: name for name, one in current.items() for alias in one.entry.served_names}, **names}
    if model and model not in known:
        # No failure, since another Spark may serve it.
        return {"logs": {}, "report": f"No model '{model}' is deployed here.{suggest(model, known)}"}
    logs = {name: _log(name, count) for name in ([known[model]] if model else names)}
    report = "\n".join(f"==> {name} <==\n{log}" for name, log in logs.items())
    return {"logs": logs, "report": report or "No model is deployed here."}


def _log(name: str, lines: int) -> str:
    if engines := [engine for engine in known_engines() if engine.name == name]:
        return max(engines, key=lambda engine: engine.since).log(lines)
    # A dead engine's container is removed, and its incident keeps the telling lines.
    causes = [
        one.details["diagnosis"] for one in read_incidents() if one.subject == name and "diagnosis" in one.details
    ]
    return f"No engine runs. Its last failure:\n{causes[-1]}\n" if causes else "No engine runs.\n"
