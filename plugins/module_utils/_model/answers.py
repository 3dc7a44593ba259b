"""The smallest real piece of work that a model can be asked for. Each function returns the answer in words."""

from __future__ import annotations

import math
import re

from .._errors import SparkedgeError
from .._http import Endpoint

# A thinking model may spend its whole allowance on reasoning, which proves the engine just as well.
TEXT_FIELDS = ("content", "reasoning", "reasoning_content")
# Between its copies there may be a space, which the text has lost at its ends.
ONE_TOKEN_REPEATED = re.compile(r"(\S.{0,39}?)(\s*\1){7,}", re.DOTALL)


def ask_chat(endpoint: Endpoint, model: str) -> str:
    body = {
        "model": model,
        "messages": [{"role": "user", "content": "Name three colours."}],
        "max_tokens": 16,
        "temperature": 0,
        "stream": True,
    }
    reply = endpoint.expect("/v1/chat/completions", body)
    choices = [choice for event in reply.events() for choice in event.get("choices") or ()]
    deltas = [choice.get("delta") or {} for choice in choices]
    text = "".join(next(filter(None, map(delta.get, TEXT_FIELDS)), "") for delta in deltas).strip()
    if not text or not any(choice.get("finish_reason") for choice in choices):
        raise SparkedgeError(f"The chat stream ended without a whole answer: {reply.text.strip()[-300:]!r}")
    if ONE_TOKEN_REPEATED.fullmatch(text):
        raise SparkedgeError(
            f"The model only repeats itself: {text[:60]!r}. Its weights are damaged, or this image computes them "
            "wrongly. Try spark_vllm_verify_weights, then the image and flags of a profile."
        )
    return text


def ask_embedding(endpoint: Endpoint, model: str) -> str:
    reply = endpoint.expect("/v1/embeddings", {"model": model, "input": "Three colours."})
    vector = next((item.get("embedding") for item in reply.json().get("data") or ()), None)
    if not vector or not any(vector):
        raise SparkedgeError(f"The answer holds no embedding: {reply.text[:300]!r}")
    if not all(isinstance(value, (int, float)) and math.isfinite(value) for value in vector):
        raise SparkedgeError("The embedding holds values that are no numbers. Try another dtype or image.")
    return f"an embedding of {len(vector)} dimensions"
