"""Values that a newer vLLM refuses, and that can kill an older one or make it run a client's code."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

TOKEN_LISTS = ("stop_token_ids", "allowed_token_ids", "logprob_token_ids")
PROMPTS = ("prompt", "input")
CODE = {"mm_processor_kwargs": "code_revision", "chat_template_kwargs": "chat_template"}
FACTORS = ("temperature", "repetition_penalty")


def find_hazard(body: bytes, vocabulary: float) -> str:
    """Why the request must not reach the engine, if so. What cannot be read here, vLLM cannot read either."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        return ""
    return next(_hazards(request, vocabulary), "") if isinstance(request, dict) else ""


def _hazards(request: Mapping[str, Any], vocabulary: float) -> Iterator[str]:
    for name in (*TOKEN_LISTS, *PROMPTS):
        items = [item for item in _listed(request.get(name)) if name in TOKEN_LISTS or not isinstance(item, str)]
        if not all(0 <= _number(token) < vocabulary for item in items for token in _listed(item) or [item]):
            yield f"{name} holds a token that this model lacks. Its IDs are from 0 to {vocabulary - 1}."
    for name, option in CODE.items():
        if isinstance(request.get(name), dict) and option in request[name]:
            yield f"{name} must not hold {option}. Only the owner of the endpoint sets that."
    for name in FACTORS:
        if not math.isfinite(_number(request.get(name))):
            yield f"{name} must be a finite number."
    if isinstance(shape := request.get("structured_outputs"), dict):
        if any(isinstance(shape.get(name), str) and not shape[name].strip() for name in ("json", "structural_tag")):
            yield "structured_outputs holds an empty schema."
        if shape.get("json_object") in (False, "false"):
            yield "structured_outputs.json_object must be true, or left out."
        if "\0" in str(shape.get("regex")):
            yield "structured_outputs.regex must not hold a NUL character."


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(value: object) -> float:
    """As vLLM's models take it, from text too. They refuse what is no number."""
    with suppress(ValueError):
        return float(str(value)) if isinstance(value, (int, float, str)) else 0
    return 0
