"""Stands in for vLLM behind the same web server, uvicorn, and takes no time to think.

A prompt of "COUNT GAP" asks for COUNT tokens, GAP seconds apart. A COUNT of 0 gives one token and holds the stream
open until /release is called. Each token is the time at which it was sent.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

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
