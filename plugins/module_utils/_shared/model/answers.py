"""The smallest real piece of work that a model can be asked for. Each `ask_` returns the answer in words."""

from __future__ import annotations

import math
import re

from ..errors import SparkedgeError
from ..http import Endpoint

# A thinking model may spend its whole allowance on reasoning, which proves the engine just as well.
TEXT_FIELDS = ("content", "reasoning", "reasoning_content")
# Between its copies there may be a space, which the text has lost at its ends.
ONE_TOKEN_REPEATED = re.compile(r"(\S.{0,39}?)(\s*\1){7,}", re.DOTALL)
DAMAGE_ADVICE = (
    "Its weights are damaged, or this image computes them wrongly. "
    "Try spark_vllm_verify_weights, then the image and flags of a profile."
)


class Nonsense(SparkedgeError):
    """The engine did answer, and what it said is wrong."""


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
    if not any(choice.get("finish_reason") for choice in choices):
        raise SparkedgeError(f"The chat stream ended without a whole answer: {reply.text.strip()[-300:]!r}")
    if not text:
        raise Nonsense(f"The model's answer is blank. {DAMAGE_ADVICE} A wrong chat_template can do this too.")
    if ONE_TOKEN_REPEATED.fullmatch(text):
        raise Nonsense(f"The model only repeats itself: {text[:60]!r}. {DAMAGE_ADVICE}")
    return text


def ask_embedding(endpoint: Endpoint, model: str) -> str:
    return f"an embedding of {len(embed(endpoint, model, 'Three colours.'))} dimensions"


def embed(endpoint: Endpoint, model: str, text: str) -> list[float]:
    reply = endpoint.expect("/v1/embeddings", {"model": model, "input": text})
    vector = next((item.get("embedding") for item in reply.json().get("data") or ()), None)
    if vector and not all(isinstance(value, (int, float)) and math.isfinite(value) for value in vector):
        raise Nonsense("The embedding holds values that are no numbers. Try another dtype or image.")
    if not vector or not any(vector):
        raise Nonsense(f"The answer holds no embedding: {reply.text[:300]!r}")
    return list(vector)
