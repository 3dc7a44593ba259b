"""A comment in a stream that is silent, since tunnels and agents cut one during a queue or a long prefill."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]

SILENCE_SECONDS = 15
COMMENT = {"type": "http.response.body", "body": b": keep-alive\n\n", "more_body": True}


class KeptAlive:
    """Stands in for one request's `send`. It waits for the engine's own status, so an error keeps that."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._sent_at, self._is_between_events = 0.0, True
        self._filling: asyncio.Task[None] | None = None

    async def __call__(self, message: Message) -> None:
        self._sent_at = time.monotonic()
        if body := message.get("body"):
            self._is_between_events = body.endswith(b"\n\n")
        if not message.get("more_body"):
            self.close()
        await self._send(message)
        if dict(message.get("headers", ())).get(b"content-type", b"").startswith(b"text/event-stream"):
            self._filling = asyncio.create_task(self._fill_silences())

    def close(self) -> None:
        if self._filling:
            self._filling.cancel()

    async def _fill_silences(self) -> None:
        while True:
            await asyncio.sleep(self._sent_at + SILENCE_SECONDS - time.monotonic())
            if time.monotonic() >= self._sent_at + SILENCE_SECONDS:
                self._sent_at = time.monotonic()
                if self._is_between_events:
                    await self._send(dict(COMMENT))
