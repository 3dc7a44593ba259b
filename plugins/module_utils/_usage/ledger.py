"""Each client's tokens, from the counters that vLLM keeps for each request.

So a stream passes untouched and costs nothing for each token, and a request that is cut off counts as far as it got.
"""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .totals import Row, Tally, day_of, summed, today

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
        # With `n` answers to one prompt, the prompt counts once. It counts whole as soon as the engine has taken it,
        # since vLLM does not say how far it had read one that was cancelled.
        prompts = [state for state in self.states if not state.request_index]
        return (
            int(bool(self.states)),
            sum(state.prompt_len for state in prompts),
            sum(state.detokenizer.num_output_tokens() for state in self.states if state.detokenizer),
            sum(state.num_cached_tokens for state in prompts),
        )


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process = secrets.token_hex(8)
        self.processor: Any = None  # vLLM's OutputProcessor
        self.visits: set[Visit] = set()
        self.rows: dict[str, dict[tuple[str, str], Row]] = {}
        self.unsaved_days: set[str] = set()
        self.timer: asyncio.TimerHandle | None = None
        self.counting_fault = self.saving_fault = ""

    def note(self, visit: Visit, request_id: str) -> None:
        state = self.processor.request_states[request_id]
        if state not in visit.states[-1:]:
            visit.states.append(state)
            self.visits.add(visit)

    def end(self, visit: Visit) -> None:
        visit.has_ended = True
        self.timer = self.timer or asyncio.get_running_loop().call_later(SETTLE_SECONDS, self._settle)

    def report(self) -> dict[str, object]:
        self._settle()
        fault = self.counting_fault or self.saving_fault
        return {"format": 1, "tallies": list(self._tallies()), "fault": fault, "counts": not self.counting_fault}

    def _settle(self) -> None:
        """Charge what each visit has used since the last time, and forget those that are over."""
        day, self.timer = today(), None
        for visit in list(self.visits):
            is_running = False
            with self.never_failing():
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

    @contextmanager
    def never_failing(self) -> Iterator[None]:
        """A vLLM that keeps its counters elsewhere must not cost a request. The edge is told."""
        try:
            yield
        except Exception as error:
            if not self.counting_fault:
                logging.getLogger(__name__).exception("Tokens are not being counted.")
            self.counting_fault = f"{type(error).__name__}: {error}"
