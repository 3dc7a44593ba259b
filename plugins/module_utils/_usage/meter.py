"""Our one class inside vLLM's API server, which loads it through `--middleware`. Stored releases name its path.

It asks for the key, refuses what would kill the engine, applies the edge's priority, keeps a silent stream alive, and
counts each client's tokens. The counts are vLLM's own, so a stream that is cut off counts as far as it got.
"""

from __future__ import annotations

import asyncio
import json
import math
import os
import re
import secrets
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .hazards import find_hazard
from .keep_alive import KeptAlive, Message, Send
from .ledger import Counts, Ledger, Visit
from .totals import ACCOUNT, ACCOUNT_HEADER, ROUTE

Receive = Callable[[], Awaitable[Message]]

# Shared by the host's engines, so that a new one reports what the one before it counted last.
FOLDER_VARIABLE = "SPARKEDGE_USAGE_DIR"
KEY_VARIABLE = "SPARKEDGE_KEY"  # where vLLM itself is not told the key
# These do no work. vLLM itself guards only a few prefixes, and /invocations is outside them.
OPEN_ROUTES = frozenset({"/health", "/load", "/metrics", "/metrics/", "/ping", "/version"})

# Late enough to stay out of an answer's way, and sooner than a switch can stop the engine.
SETTLE_SECONDS = 0.1


@dataclass(eq=False)
class EngineVisit(Visit):
    """It may be several requests to the engine."""

    processor: Any = None  # vLLM's OutputProcessor
    states: list[Any] = field(default_factory=list)  # its RequestState objects

    def note(self, request_id: str) -> None:
        state = self.processor.request_states[request_id]
        if state not in self.states[-1:]:
            self.states.append(state)

    def counts(self) -> Counts:
        # With `n` answers to one prompt, the prompt counts once. It counts whole as soon as the engine has taken it,
        # since vLLM does not say how far it had read one that was cancelled.
        prompts = [state for state in self.states if not state.request_index]
        return (
            int(bool(self.states)),
            sum(state.prompt_len for state in prompts),
            sum(state.detokenizer.num_output_tokens() for state in self.states if state.detokenizer),
            sum(state.num_cached_tokens for state in prompts),
        )

    def is_running(self) -> bool:
        return any(state.request_id in self.processor.request_states for state in self.states)


_visit: ContextVar[EngineVisit | None] = ContextVar("sparkedge_visit", default=None)
_priority: ContextVar[int | None] = ContextVar("sparkedge_priority", default=None)


class Meter:
    def __init__(self, app: Callable[[Message, Receive, Send], Awaitable[None]]) -> None:
        self.app = app
        self.key = os.environ.get(KEY_VARIABLE) or os.environ["VLLM_API_KEY"]
        self.ledger = Ledger(Path(os.environ[FOLDER_VARIABLE]))
        self.vocabulary: float = math.inf
        self.processor: Any = None
        self.timer: asyncio.TimerHandle | None = None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in OPEN_ROUTES or scope.get("method") == "OPTIONS":
            return await self.app(scope, receive, send)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if not has_key(headers.get("authorization", ""), self.key):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})
            return await _answer(send, HTTPStatus.UNAUTHORIZED, {"error": "Unauthorized"})
        if self.processor is None:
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
        visit = EngineVisit(account[1], account[2], processor=self.processor) if account else None
        # Also where there is none: the next request on a connection may inherit this one's context.
        _visit.set(visit)
        _priority.set(int(priority[0]) if priority else None)
        kept_alive = KeptAlive(send)
        try:
            return await self.app(scope, receive, kept_alive)
        finally:
            kept_alive.close()
            if visit:
                visit.has_ended = True
                self.timer = self.timer or asyncio.get_running_loop().call_later(SETTLE_SECONDS, self._settle)

    def _settle(self) -> None:
        self.timer = None
        self.ledger.settle()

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
                    visit.note(request.request_id)
                    self.ledger.visits.add(visit)
            return result

        processor.add_request, self.processor = add_and_note, processor
        self.vocabulary = engine.model_config.get_vocab_size() or math.inf


def has_key(authorization: str, key: str) -> bool:
    scheme, _, sent = authorization.partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(sent.encode("latin-1"), key.encode())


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
