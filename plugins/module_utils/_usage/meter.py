"""Counts each client's tokens inside vLLM's API server, which loads `Meter` through its `--middleware` flag.

It reads the counters that vLLM keeps for each request, and never a prompt or an answer. So a stream passes untouched
and costs nothing for each token, and a request that is cut off counts as far as it got.
"""

from __future__ import annotations

import asyncio
import json
import logging
import os
import re
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .totals import ACCOUNT, ACCOUNT_HEADER, ROUTE, Row, Tally, day_of, summed, today

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]

# Shared by the host's engines, so that a new one reports what the one before it counted last.
FOLDER_VARIABLE = "SPARKEDGE_USAGE_DIR"
KEPT_DAYS = 14
# Late enough to stay out of an answer's way, and sooner than a switch can stop the engine.
SETTLE_SECONDS = 0.1


@dataclass(eq=False)
class Visit:
    """One HTTP request, which may be several requests to the engine."""

    model: str
    client: str
    states: list[Any] = field(default_factory=list)  # vLLM's RequestState objects
    has_ended: bool = False
    charged: tuple[int, ...] = (0, 0, 0, 0)

    def counts(self) -> tuple[int, int, int, int]:
        started = [state for state in self.states if not state.is_prefilling]
        # With `n` answers to one prompt, the prompt counts once.
        prompts = [state for state in started if not state.request_index]
        return (
            int(bool(self.states)),
            sum(state.prompt_len for state in prompts),
            sum(state.detokenizer.num_output_tokens() for state in started if state.detokenizer),
            sum(state.num_cached_tokens for state in prompts),
        )


_visit: ContextVar[Visit | None] = ContextVar("sparkedge_visit", default=None)


class Meter:
    def __init__(self, app: Callable[[Message, Receive, Send], Awaitable[None]]) -> None:
        self.app = app
        self.folder = Path(os.environ[FOLDER_VARIABLE])
        self.process = secrets.token_hex(8)
        self.processor: Any = None
        self.visits: set[Visit] = set()
        self.rows: dict[str, dict[tuple[str, str], Row]] = {}
        self.unsaved_days: set[str] = set()
        self.timer: asyncio.TimerHandle | None = None
        self.counting_fault = self.saving_fault = ""

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if self.processor is None:
            with self._never_failing():
                self._watch(scope["app"].state.engine_client.output_processor)
        if scope["path"] == ROUTE:
            return await self._report(scope, receive, send)
        header = dict(scope["headers"]).get(ACCOUNT_HEADER.lower().encode(), b"").decode("latin-1")
        account = re.fullmatch(ACCOUNT, header, re.ASCII)
        visit = Visit(account[1], account[2]) if account else None
        # Also without an account: the next request on a connection may inherit this one's context.
        _visit.set(visit)
        if visit is None:
            return await self.app(scope, receive, send)
        self.visits.add(visit)
        try:
            return await self.app(scope, receive, send)
        finally:
            visit.has_ended = True
            self.timer = self.timer or asyncio.get_running_loop().call_later(SETTLE_SECONDS, self._settle)

    def _watch(self, processor: Any) -> None:
        add_request = processor.add_request

        def add_and_note(request: Any, *arguments: Any, **options: Any) -> Any:
            result = add_request(request, *arguments, **options)
            with self._never_failing():
                state = processor.request_states[request.request_id]
                if (visit := _visit.get()) and state not in visit.states[-1:]:
                    visit.states.append(state)
                    self.visits.add(visit)  # A background response starts after its HTTP request has ended.
            return result

        processor.add_request, self.processor = add_and_note, processor

    def _settle(self) -> None:
        """Charge what each visit has used since the last time, and forget those that are over."""
        day, self.timer = today(), None
        for visit in list(self.visits):
            is_running = False
            with self._never_failing():
                counts = visit.counts()
                if counts != visit.charged:
                    new = Row(day, visit.client, visit.model, *(a - b for a, b in zip(counts, visit.charged)))
                    rows, account = self.rows.setdefault(day, {}), (visit.client, visit.model)
                    (rows[account],) = summed([new, rows.get(account, Row(day, *account))])
                    visit.charged = counts
                    self.unsaved_days.add(day)
                is_running = any(state.request_id in self.processor.request_states for state in visit.states)
            if visit.has_ended and not is_running:
                self.visits.discard(visit)
        try:
            self._save()
            self.saving_fault = ""
        except OSError as error:
            self.saving_fault = f"It cannot save its counts: {error}"

    def _save(self) -> None:
        for day in sorted(self.unsaved_days):
            tally = Tally(day, self.process, tuple(self.rows[day].values()))
            # With no fsync, which would hold up every stream.
            draft = self.folder / f".{tally.file_name}"
            draft.write_text(json.dumps({"format": 1, **asdict(tally)}))
            draft.replace(self.folder / tally.file_name)
            self.unsaved_days.discard(day)

    def _tallies(self) -> Iterator[object]:
        oldest = today(-KEPT_DAYS)
        self.rows = {day: rows for day, rows in self.rows.items() if day >= oldest or day in self.unsaved_days}
        for day in self.unsaved_days:
            yield asdict(Tally(day, self.process, tuple(self.rows[day].values())))
        for path in self.folder.glob("[0-9]*.json"):
            with suppress(OSError, ValueError):  # A power cut can leave an empty file.
                if day_of(path) < oldest:
                    path.unlink()
                else:
                    yield json.loads(path.read_text())

    async def _report(self, scope: Message, receive: Receive, send: Send) -> None:
        inner: list[Message] = []

        async def keep(message: Message) -> None:
            inner.append(message)

        # vLLM checks the key of every route under /v1, and only then finds that it has no such route.
        await self.app(scope, receive, keep)
        if inner[0]["status"] == HTTPStatus.NOT_FOUND:
            self._settle()
            fault = self.counting_fault or self.saving_fault
            body = json.dumps({"format": 1, "tallies": list(self._tallies()), "fault": fault}).encode()
            start = {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]}
            inner = [start, {"type": "http.response.body", "body": body}]
        for message in inner:
            await send(message)

    @contextmanager
    def _never_failing(self) -> Iterator[None]:
        """A vLLM that keeps its counters elsewhere must not cost a request. The edge is told."""
        try:
            yield
        except Exception as error:
            if not self.counting_fault:
                logging.getLogger(__name__).exception("Tokens are not being counted.")
            self.counting_fault = f"{type(error).__name__}: {error}"
