"""Send each client's requests to one model, and say what came of them."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from .._http import Endpoint, NoAnswer, Reply
from .settings import client_settings, context_warning
from .shapes import FIXES, SHAPES, Shape

# A key's limit is counted by the minute, and a dozen requests can use it up.
PATIENCE_SECONDS = 65
PAUSE_SECONDS = 5


def try_model(endpoint: Endpoint, model: str, task: str, context: int | None) -> dict[str, Any]:
    clients: dict[str, dict[str, Any]] = {}
    for shape in (shape for shape in SHAPES if shape.task == task):
        client = clients.setdefault(
            shape.client, {"shapes": {}, "settings": client_settings(shape.client, endpoint.url, model, context)}
        )
        client["shapes"][shape.name] = _try_shape(endpoint, model, shape)
    for client in clients.values():
        client["works"] = all(outcome["works"] for outcome in client["shapes"].values())
    warning = context_warning(model, context) if task == "generate" else None
    return {"name": model, "max_model_len": context, "context_warning": warning, "clients": clients}


def describe(trial: Mapping[str, Any]) -> Iterator[str]:
    for name, client in trial["clients"].items():
        outcomes = client["shapes"]
        passed = sum(outcome["works"] for outcome in outcomes.values())
        yield f"{name} with {trial['name']}: {passed} of {len(outcomes)} request shapes work"
        for shape, outcome in outcomes.items():
            yield f"  ok      {shape}" if outcome["works"] else f"  FAILED  {shape}: {outcome['error']}"
            if outcome.get("fix"):
                yield f"          {outcome['fix']}"
        yield from (f"    {line}" for line in client["settings"])
        yield ""
    if trial["context_warning"]:
        yield trial["context_warning"]


def _try_shape(endpoint: Endpoint, model: str, shape: Shape) -> dict[str, Any]:
    try:
        reply = _send(endpoint, model, shape)
    except NoAnswer as broken:
        return {"works": False, "error": str(broken), "fix": None}
    if reply.status == HTTPStatus.OK and re.search(shape.proof, reply.text):
        return {"works": True}
    said = " ".join(reply.text.replace(endpoint.key, "********").split())
    error = f"{reply.status} {_message(said)}"
    fix = next((fix for pattern, fix in FIXES if re.search(pattern, error)), None)
    return {"works": False, "error": error[:300], "fix": fix}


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
