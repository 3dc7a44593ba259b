"""A load for a speech model. vLLM's own needs pandas and soundfile, which its images do not come with."""

from __future__ import annotations

import random
import time
from concurrent.futures import ThreadPoolExecutor

from ...._shared.errors import SparkedgeError
from ...._shared.http import Endpoint
from ...._shared.model.samples import RECORDING, silence
from ...._shared.model.task import TRANSCRIBE
from ...._shared.model.wire import Wire
from .load import Load

SECONDS = 30  # what Whisper hears at once


def send_recordings(endpoint: Endpoint, model: str, load: Load) -> Wire:
    """The figures under the names that `vllm bench serve` gives them."""

    def transcribe(_: int) -> int:
        # Each has a length of its own, so that no cache knows it.
        body = {**RECORDING, "model": model, "file": silence(SECONDS - random.random())}
        events = endpoint.expect(TRANSCRIBE.route, {**body, "stream": True, "stream_include_usage": True}).events()
        if not events or not events[-1].get("usage"):
            raise SparkedgeError(f"A transcript broke off, so there is no figure: {str(events[-1:])[:300]}")
        return int(events[-1]["usage"]["completion_tokens"])

    began = time.monotonic()
    with ThreadPoolExecutor(load.streams) as pool:
        tokens = list(pool.map(transcribe, range(load.requests)))
    seconds = time.monotonic() - began
    return {
        "completed": len(tokens),
        "request_throughput": len(tokens) / seconds,
        "output_throughput": sum(tokens) / seconds,
        "total_input_tokens": 0,
        "total_output_tokens": sum(tokens),
    }
