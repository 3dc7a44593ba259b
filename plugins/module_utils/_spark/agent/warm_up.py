"""Requests in the shapes that clients send. An engine compiles some kernels only when it first meets each shape."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from ..._shared.model.wire import Wire
from .chat import Refused
from .exam import FILLER
from .release import Release
from .tool_exam import ASK, WEATHER

TOKENS = 3  # the first comes from the prompt's pass, and the others from steps of their own
SAMPLING = {"temperature": 0.7, "top_p": 0.9}  # The first request has the model's own, which may add a top_k.


def warm_up(endpoint: Endpoint, release: Release) -> None:
    """Sampled, streamed and in one batch, which no question of the gate is. A template may refuse one."""
    tools = {"tools": [WEATHER]} if release.entry.kind.calls_tools(release.vllm_args) else {}
    question, briefing = {"role": "user", "content": ASK}, {"role": "system", "content": FILLER * 3}
    chats: list[Wire] = [{"messages": [question]}, {"messages": [briefing, question], **tools, **SAMPLING}]
    stream = {"model": release.name, "max_tokens": TOKENS, "stream": True, "stream_options": {"include_usage": True}}
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(partial(endpoint.request, release.task.route), ({**stream, **chat} for chat in chats)))
        endpoint.expect("/health")
    except SparkedgeError as error:
        raise Refused(f"It did not come through two sampled requests at once, as clients send them: {error}") from error
