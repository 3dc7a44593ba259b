"""Our one class inside vLLM's API server, which loads it through `--middleware`. Stored releases name its path.

It asks for the key, refuses what would kill the engine, applies the edge's priority, and counts each client's tokens.
"""

from __future__ import annotations

import json
import math
import os
import re
import secrets
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .hazards import find_hazard
from .ledger import Ledger, Visit
from .totals import ACCOUNT, ACCOUNT_HEADER, ROUTE

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]

# Shared by the host's engines, so that a new one reports what the one before it counted last.
FOLDER_VARIABLE = "SPARKEDGE_USAGE_DIR"
# These do no work. vLLM itself guards only a few prefixes, and /invocations is outside them.
OPEN_ROUTES = frozenset({"/health", "/load", "/metrics", "/metrics/", "/ping", "/version"})

_visit: ContextVar[Visit | None] = ContextVar("sparkedge_visit", default=None)
_priority: ContextVar[int | None] = ContextVar("sparkedge_priority", default=None)


class Meter:
    def __init__(self, app: Callable[[Message, Receive, Send], Awaitable[None]]) -> None:
        self.app = app
        self.key = os.environ["VLLM_API_KEY"].encode()
        self.ledger = Ledger(Path(os.environ[FOLDER_VARIABLE]))
        self.vocabulary: float = math.inf

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in OPEN_ROUTES or scope.get("method") == "OPTIONS":
            return await self.app(scope, receive, send)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if not self._has_key(headers.get("authorization", "")):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})
            return await _answer(send, HTTPStatus.UNAUTHORIZED, {"error": "Unauthorized"})
        if self.ledger.processor is None:
            with self.ledger.never_failing():
                self._watch(scope["app"].state.engine_client)
        if scope["path"] == ROUTE:
            return await _answer(send, HTTPStatus.OK, self.ledger.report())
        if scope["type"] == "http":
            body, receive = await _read_ahead(receive)
            if hazard := find_hazard(body, self.vocabulary):
                error = {"message": hazard, "type": "BadRequestError", "param": None, "code": 400}
                return await _answer(send, HTTPStatus.BAD_REQUEST, {"error": error})
        account = re.fullmatch(ACCOUNT, headers.get(ACCOUNT_HEADER.lower(), ""), re.ASCII)
        priority = re.fullmatch(r"-?\d{1,9}", headers.get("x-vllm-priority", ""), re.ASCII)
        visit = Visit(account[1], account[2]) if account else None
        # Also where there is none: the next request on a connection may inherit this one's context.
        _visit.set(visit)
        _priority.set(int(priority[0]) if priority else None)
        try:
            return await self.app(scope, receive, send)
        finally:
            if visit:
                self.ledger.end(visit)

    def _has_key(self, authorization: str) -> bool:
        scheme, _, key = authorization.partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(key.encode("latin-1"), self.key)

    def _watch(self, engine: Any) -> None:
        """Every route's request passes this one call, just before the scheduler gets it."""
        processor = engine.output_processor
        add_request = processor.add_request

        def add_and_note(request: Any, *arguments: Any, **options: Any) -> Any:
            result = add_request(request, *arguments, **options)
            with self.ledger.never_failing():
                if (priority := _priority.get()) is not None:
                    request.priority = priority  # Before 0.28 vLLM reads only the body's, which the client writes.
                if visit := _visit.get():
                    self.ledger.note(visit, request.request_id)
            return result

        processor.add_request, self.ledger.processor = add_and_note, processor
        self.vocabulary = engine.model_config.get_vocab_size() or math.inf


async def _read_ahead(receive: Receive) -> tuple[bytes, Receive]:
    """The body, and a `receive` that gives it once more."""
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    body = b"".join(part.get("body", b"") for part in parts)
    unread = [{**parts[-1], "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return body, again


async def _answer(send: Send, status: HTTPStatus, document: object) -> None:
    await send(
        {"type": "http.response.start", "status": status.value, "headers": [(b"content-type", b"application/json")]}
    )
    await send({"type": "http.response.body", "body": json.dumps(document).encode()})
