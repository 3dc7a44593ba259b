"""The smallest real piece of work for a reranker and for a speech model. Each `ask` returns the answer in words."""

from __future__ import annotations

import math
import struct

from ..errors import SparkedgeError
from ..http import Endpoint

QUERY = "What is the capital of France?"
# The right one is neither first nor last, where equal scores would put it.
DOCUMENTS = ("Bananas are yellow when ripe.", "Paris is the capital of France.", "A violin has four strings.")
RIGHT = 1
_RATE = 16000  # what speech models hear, so that the engine needs no resampler


def silence(seconds: float) -> bytes:
    """A WAV file, mono and of 16 bits."""
    size = 2 * int(_RATE * seconds)
    layout = struct.pack("<IHHIIHH", 16, 1, 1, _RATE, 2 * _RATE, 2, 16)
    return b"RIFF%bWAVEfmt %bdata%b%b" % (struct.pack("<I", 36 + size), layout, struct.pack("<I", size), bytes(size))


# With a limit, since a model that hears nothing may write until its context is full.
RECORDING = {"file": silence(0.5), "language": "en", "max_completion_tokens": 4}


def ask_ranking(endpoint: Endpoint, model: str) -> str:
    reply = endpoint.expect("/v1/rerank", {"model": model, "query": QUERY, "documents": DOCUMENTS})
    scores = {item.get("index"): item.get("relevance_score") for item in reply.json().get("results") or ()}
    if scores.keys() != set(range(len(DOCUMENTS))):
        raise SparkedgeError(f"The answer does not rank each document: {reply.text[:300]!r}")
    if not all(isinstance(score, (int, float)) and math.isfinite(score) for score in scores.values()):
        raise SparkedgeError("The ranking holds scores that are no numbers. Try another dtype or image.")
    if any(score >= scores[RIGHT] for index, score in scores.items() if index != RIGHT):
        raise SparkedgeError(
            f"For '{QUERY}' the model does not put '{DOCUMENTS[RIGHT]}' first: {reply.text[:400]!r}. A reranker that "
            "is built on a chat model needs the hf_overrides and the chat_template that vLLM gives for it."
        )
    return f"the right document first, at {scores[RIGHT]:.3g}"


def ask_transcript(endpoint: Endpoint, model: str) -> str:
    reply = endpoint.expect("/v1/audio/transcriptions", {"model": model, **RECORDING})
    if not isinstance(reply.json().get("text"), str):
        raise SparkedgeError(f"The answer holds no transcript: {reply.text[:300]!r}")
    return "a transcript of silence"
