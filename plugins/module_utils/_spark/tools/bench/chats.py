"""A load for an engine whose image has no `vllm bench`: whole answers, so no time to the first token."""

from __future__ import annotations

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

from ...._shared.http import Endpoint
from ...._shared.model.task import Task
from ...._shared.model.wire import Wire
from .load import Load
from .prompts import TEXTS

REQUEST_SECONDS = 600
STRIDE = 7  # through the texts, so that even a few differ in subject and in form


def send_requests(endpoint: Endpoint, model: str, task: Task, load: Load) -> Wire:
    """The figures under the names that `vllm bench serve` gives them."""
    texts = TEXTS[load.prompts]

    def ask(number: int) -> Wire:
        # It begins anew each time, so that no cache knows it.
        messages = [{"role": "user", "content": f"{secrets.token_hex(3)}. {texts[number * STRIDE % len(texts)]}"}]
        chat = {"messages": messages, "max_tokens": load.output_tokens} if task.generates else {}
        return dict(endpoint.expect(task.route, {**task.greeting(model), **chat}).json().get("usage") or {})

    began = time.monotonic()
    with ThreadPoolExecutor(load.streams) as pool:
        usages = list(pool.map(ask, range(load.requests)))
    seconds = time.monotonic() - began
    read, written = (sum(usage.get(f"{side}_tokens", 0) for usage in usages) for side in ("prompt", "completion"))
    return {
        "completed": len(usages),
        "request_throughput": len(usages) / seconds,
        "output_throughput": written / seconds,
        "total_token_throughput": (read + written) / seconds,
        "total_input_tokens": read,
        "total_output_tokens": written,
    }
