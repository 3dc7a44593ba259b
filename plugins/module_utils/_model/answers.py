"""The smallest real piece of work that a model can be asked for. Each function returns the answer in words."""

from __future__ import annotations

from .._errors import SparkedgeError
from .._http import Endpoint

# A thinking model may spend its whole allowance on reasoning, which proves the engine just as well.
TEXT_FIELDS = ("content", "reasoning", "reasoning_content")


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
    return text


def ask_embedding(endpoint: Endpoint, model: str) -> str:
    reply = endpoint.expect("/v1/embeddings", {"model": model, "input": "Three colours."})
    vector = next((item.get("embedding") for item in reply.json().get("data") or ()), None)
    if not vector or not any(vector):
        raise SparkedgeError(f"The answer holds no embedding: {reply.text[:300]!r}")
    return f"an embedding of {len(vector)} dimensions"
