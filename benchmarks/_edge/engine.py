"""Stands in for vLLM behind the same web server, uvicorn, and takes no time to think.

A prompt of "COUNT GAP" asks for COUNT tokens, GAP seconds apart. A COUNT of 0 gives one token and holds the stream
open until /release is called. Each token is the time at which it was sent.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any

from ansible_collections.sparkedge.inference.plugins.module_utils._usage.meter import Meter
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import ACCOUNT_HEADER

Message = dict[str, Any]
LARGEST_PARSED = 1000
released = asyncio.Event()


def event(delta: Message, finish_reason: str | None = None) -> bytes:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": choices}
    return b"data: %s\n\n" % json.dumps(chunk).encode()


async def read_prompt(receive: Callable[[], Awaitable[Message]]) -> str:
    body, more = b"", True
    while more:
        message = await receive()
        body, more = (body + message.get("body", b"")[:LARGEST_PARSED])[:LARGEST_PARSED], bool(message.get("more_body"))
    return str(json.loads(body)["messages"][0]["content"]) if 0 < len(body) < LARGEST_PARSED else "1 0"


async def app(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    count, gap = (await read_prompt(receive)).split()
    if scope["path"] == "/release":
        released.set()
        released.clear()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
    for index in range(int(count) or 1):
        if index == 1:
            client_left = asyncio.ensure_future(receive())
        if index:
            await asyncio.sleep(float(gap))
            if client_left.done():
                return
        token = event({"content": f"@{time.monotonic()}@"})
        await send({"type": "http.response.body", "body": token, "more_body": True})
    if count == "0":
        await released.wait()
    await send({"type": "http.response.body", "body": event({}, "stop") + b"data: [DONE]\n\n"})


class Processor:
    """As much of vLLM's output processor as the meter reads."""

    def __init__(self) -> None:
        self.request_states: dict[int, SimpleNamespace] = {}

    def add_request(self, request: SimpleNamespace) -> None:
        self.request_states[request.request_id] = request

    async def serve(
        self, scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
    ) -> None:
        counters = {"is_prefilling": False, "request_index": 0, "prompt_len": 1, "num_cached_tokens": 0}
        self.add_request(SimpleNamespace(request_id=id(scope), detokenizer=None, **counters))
        await app(scope, receive, send)
        del self.request_states[id(scope)]


_processor = Processor()
_meter = Meter(_processor.serve)
_client = SimpleNamespace(output_processor=_processor, model_config=SimpleNamespace(get_vocab_size=lambda: 100))
_vllm = SimpleNamespace(state=SimpleNamespace(engine_client=_client))


async def metered(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    """Only requests that the edge names a client for pass the meter, so all contenders can share one engine."""
    is_counted = ACCOUNT_HEADER.lower().encode() in dict(scope["headers"])
    await (_meter if is_counted else app)({**scope, "app": _vllm}, receive, send)
