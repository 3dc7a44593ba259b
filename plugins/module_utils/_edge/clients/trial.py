"""Send each client's requests to one model, and say what came of them."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from http import HTTPStatus

from ..._shared.http import Endpoint, NoAnswer, Reply
from ..._shared.model.task import Task
from ..._shared.model.wire import Wire
from .settings import client_settings, context_warning
from .shapes import FIXES, Shape, shapes_for

# A key's limit is counted by the minute, and a dozen requests can use it up.
PATIENCE_SECONDS = 65
PAUSE_SECONDS = 5


@dataclass(frozen=True)
class Failure:
    error: str
    fix: str | None = None


@dataclass(frozen=True)
class Trial:
    model: str
    context: int | None
    context_warning: str | None
    outcomes: dict[str, dict[str, Failure | None]]  # by client, then by shape
    settings: dict[str, list[str]]  # by client

    @property
    def was_answered(self) -> bool:
        return any(None in shapes.values() for shapes in self.outcomes.values())

    def to_wire(self) -> Wire:
        clients = {
            client: {
                "shapes": {name: {"works": not bad, **(asdict(bad) if bad else {})} for name, bad in shapes.items()},
                "settings": self.settings[client],
                "works": not any(shapes.values()),
            }
            for client, shapes in self.outcomes.items()
        }
        return {
            "name": self.model,
            "max_model_len": self.context,
            "context_warning": self.context_warning,
            "clients": clients,
        }


def try_model(endpoint: Endpoint, model: str, task: Task, context: int | None) -> Trial:
    outcomes: dict[str, dict[str, Failure | None]] = {}
    for shape in shapes_for(task):
        outcomes.setdefault(shape.client, {})[shape.name] = _try_shape(endpoint, model, shape)
    settings = client_settings(endpoint.url, model, context)
    return Trial(model, context, context_warning(model, context) if task.generates else None, outcomes, settings)


def describe(trial: Trial) -> Iterator[str]:
    for client, shapes in trial.outcomes.items():
        yield f"{client} with {trial.model}: {list(shapes.values()).count(None)} of {len(shapes)} request shapes work"
        for shape, failure in shapes.items():
            yield f"  FAILED  {shape}: {failure.error}" if failure else f"  ok      {shape}"
            if failure and failure.fix:
                yield f"          {failure.fix}"
        yield from (f"    {line}" for line in trial.settings[client])
        yield ""
    if trial.context_warning:
        yield trial.context_warning


def _try_shape(endpoint: Endpoint, model: str, shape: Shape) -> Failure | None:
    try:
        reply = _send(endpoint, model, shape)
    except NoAnswer as broken:
        return Failure(str(broken))
    if reply.status == HTTPStatus.OK and re.search(shape.proof, reply.text):
        return None
    said = " ".join(reply.text.replace(endpoint.key, "********").split())
    error = f"{reply.status} {_message(said)}"
    fix = next((fix for pattern, fix in FIXES if re.search(pattern, error)), None)
    return Failure(error[:300], fix)


def _send(endpoint: Endpoint, model: str, shape: Shape) -> Reply:
    headers = {"anthropic-version": "2023-06-01"} if shape.path.startswith("/v1/messages") else {}
    if shape.x_api_key:
        endpoint, headers = replace(endpoint, key=""), {**headers, "x-api-key": endpoint.key}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        reply = endpoint.request(shape.path, {**shape.body, "model": model}, headers)
        if reply.status != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > deadline:
            return reply
        time.sleep(PAUSE_SECONDS)


def _message(body: str) -> str:
    """The words of an error, in OpenAI's shape or Anthropic's, alone or inside a stream."""
    found = re.search(r'"(?:message|detail|error)": ?"((?:[^"\\]|\\.)+)"', body)
    return found[1].replace('\\"', '"').replace("\\n", " ") if found else f"with no whole answer: {body[-200:]}"
