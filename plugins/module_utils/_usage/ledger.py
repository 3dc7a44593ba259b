"""Each client's tokens on one engine, kept in a file for each day and process."""

from __future__ import annotations

import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from .totals import Row, Tally, day_of, summed, today

KEPT_DAYS = 14
Counts = tuple[int, int, int, int]  # as a Row has them


@dataclass(eq=False)
class Visit:
    """One HTTP request."""

    model: str
    client: str
    has_ended: bool = False
    charged: Counts = (0, 0, 0, 0)

    def counts(self) -> Counts:
        raise NotImplementedError

    def is_running(self) -> bool:
        """Whether the engine still works on it."""
        return False


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process = secrets.token_hex(8)
        self.visits: set[Visit] = set()
        self.rows: dict[str, dict[tuple[str, str], Row]] = {}
        self.unsaved_days: set[str] = set()
        self.counting_fault = self.saving_fault = ""

    def report(self) -> dict[str, object]:
        self.settle()
        fault = self.counting_fault or self.saving_fault
        return {"format": 1, "tallies": list(self._tallies()), "fault": fault, "counts": not self.counting_fault}

    def settle(self) -> None:
        """Charge what each visit has used since the last time, and forget those that are over."""
        day = today()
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
                is_running = visit.is_running()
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
