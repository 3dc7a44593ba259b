"""A model's engine log, whichever port it is on."""

from __future__ import annotations

import re
import time

from ..._shared.coerce import as_int, suggest
from ..._shared.model.wire import Wire
from ..agent.diagnosis import failed_models, last_failure
from ..agent.engine import known_engines
from ..agent.release import by_name
from ..agent.state import load_state

MOST_LINES = 100_000
FOLLOW_SECONDS = 2
OUR_POLLING = re.compile(r"\bGET /(health|metrics|v1/sparkedge/usage)\b|^Error.*No such container")


def read_logs(model: str | None, lines: object, failed: bool = False) -> Wire:
    count, until = as_int(lines, "lines", 1, MOST_LINES), time.time()
    known = _names()
    if model and model not in known:
        # No failure, since another Spark may serve it.
        report = f"No model '{model}' is deployed here.{suggest(model, known)}"
        return {"logs": {}, "report": report, "names": list(known), "until": until}
    names = [known[model]] if model else dict.fromkeys(known.values())
    logs = {name: _of_failure(name, count) if failed else _of_engine(name, count, until) for name in names}
    report = "\n".join(f"==> {name} <==\n{log}" for name, log in logs.items()) or "No model is deployed here."
    return {"logs": logs, "report": report, "names": list(known), "until": until}


def follow(model: str, since: float) -> Wire:
    """The next lines of every engine, so also of one that has started meanwhile."""
    time.sleep(FOLLOW_SECONDS)
    until, name = time.time(), _names().get(model)
    lines = [
        line if model else f"{engine.name} | {line}"
        for engine in known_engines()
        if not model or engine.name == name
        for line in _telling(engine.log(MOST_LINES, f"--since={since:.6f}", f"--until={until:.6f}"))
    ]
    return {"lines": lines, "until": until}


def _names() -> dict[str, str]:
    """The model for each name and alias."""
    current = by_name(load_state().current)
    names = {name: name for name in (*current, *(engine.name for engine in known_engines()), *failed_models())}
    return {**names, **{alias: name for name, one in current.items() for alias in one.entry.served_names}, **names}


def _of_engine(name: str, count: int, until: float) -> str:
    if engines := [engine for engine in known_engines() if engine.name == name]:
        return _tail(max(engines, key=lambda engine: engine.since).log(MOST_LINES, f"--until={until:.6f}"), count)
    failure = last_failure(name)
    return f"No engine runs. Its last failure:\n{failure['cause']}\n" if failure else "No engine runs.\n"


def _of_failure(name: str, count: int) -> str:
    if not (failure := last_failure(name)):
        return "No engine of it has failed.\n"
    moment = time.strftime("%F %T", time.localtime(failure["time"]))
    return f"{_tail(failure['log'], count)}At {moment}: {failure['cause'].splitlines()[0]}\n"


def _tail(log: str, count: int) -> str:
    return "".join(f"{line}\n" for line in _telling(log)[-count:])


def _telling(log: str) -> list[str]:
    """Without the terminal's control codes too, since a log may repeat what a client sent."""
    plain = re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", "", log)
    return [line for line in plain.splitlines() if not OUR_POLLING.search(line)]
