"""Fetch the engines' token counts, keep them for a year, and hold back the keys that have spent their day's."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.http import NoAnswer, Reply
from ..._usage.totals import ROUTE, Row, Tally, day_of, summed, today
from ..site.admission import flag_name
from ..site.layout import Layout, Record
from ..site.probe import engines
from ..site.settings import Client
from ..site.transaction import File, put, read
from .report import as_csv, as_page, as_table

KEPT_DAYS = 400
BLOCK_BYTES = 4096


def collect(layout: Layout, record: Record) -> list[str]:
    """Returns warnings. Whatever goes wrong here, it is no reason to undo a change.

    An engine reports running totals, so a fetch that is missed or repeated changes no sum.
    """
    fresh, warnings = _fetch(record)
    unsaved = _attempt(layout, lambda: _store(layout, fresh))
    stored, damage = _stored(layout, today(), today())
    rows = _totals([*stored, *fresh], today(), today())
    unflagged = _attempt(layout, lambda: _flag_spent_keys(layout, _budgeted(record), rows))
    return warnings + damage + (unsaved or unflagged)


def rows_since(layout: Layout, first: str) -> list[Row]:
    return _totals(_stored(layout, first, today())[0], first, today())


def problems(layout: Layout, record: Record) -> list[str]:
    """For the status, which changes nothing."""

    def write_a_block() -> None:
        with tempfile.TemporaryFile(dir=layout.usage if layout.usage.is_dir() else layout.state) as trial:
            trial.write(bytes(BLOCK_BYTES))

    return _fetch(record)[1] + _stored(layout)[1] + _attempt(layout, write_a_block)


def export(layout: Layout) -> list[dict[str, Any]]:
    """All the counts that can be read, for another edge or a backup."""
    return [asdict(tally) for tally in _stored(layout)[0]]


def absorb(layout: Layout, exported: Iterable[Mapping[str, Any]], check_mode: bool = False) -> bool:
    """Add the counts that this edge lacks, once all have proved sound. True if it lacked any."""
    tallies = [Tally.from_wire(document) for document in exported]
    return bool(_news(layout, tallies) if check_mode else _store(layout, tallies))


def report(layout: Layout, first_day: object, last_day: object) -> dict[str, Any]:
    """The result of the module edge_usage_info."""
    counted = count(layout, first_day, last_day)
    return {**present([counted]), "warnings": counted["warnings"]}


def count(layout: Layout, first_day: object, last_day: object) -> dict[str, Any]:
    """This edge's tallies of a period, with the engines' newest."""
    last = _day(last_day or today(), "edge_nginx_usage_to")
    first = _day(first_day or date.fromisoformat(last) - timedelta(29), "edge_nginx_usage_from")
    if first > last:
        raise SparkedgeError(f"edge_nginx_usage_from, {first}, is after the period's last day, {last}.")
    record = Record.live(layout)
    if record and record.options and record.options.usage:
        fresh, warnings = _fetch(record, needs_all=True)
    elif layout.usage.is_dir():
        fresh, warnings = [], ["Tokens are no longer counted. These are the totals from before."]
    else:
        raise SparkedgeError("No tokens are counted. Run site.yml, with edge_nginx_usage left true.")
    stored, damage = _stored(layout, first, last)
    tallies = list(map(asdict, _largest([*stored, *fresh], first, last)))
    return {"first": first, "last": last, "tallies": tallies, "warnings": warnings + damage}


def present(counted: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The counts of one edge or of several. A tally that two of them have is added once."""
    first, last = counted[0]["first"], counted[0]["last"]
    rows = _totals((Tally.from_wire(tally) for one in counted for tally in one["tallies"]), first, last)
    return {
        "rows": [asdict(row) for row in rows],
        "table": as_table(rows, first, last),
        "csv": as_csv(rows),
        "page": as_page(rows, first, last),
    }


def _day(value: object, name: str) -> str:
    with suppress(ValueError):
        if re.fullmatch(r"20\d\d-\d\d-\d\d", text := str(value).strip()):
            return str(date.fromisoformat(text))
    raise SparkedgeError(f"{name} must be a day such as 2027-01-31, not {value!r}.")


def _fetch(record: Record, needs_all: bool = False) -> tuple[list[Tally], list[str]]:
    """The engines' tallies, and warnings. One that cannot count is a fault only where something depends on it."""
    with ThreadPoolExecutor() as pool:
        answers = [(each, pool.submit(engine.request, ROUTE)) for each, engine in engines(record, record.backends)]
    tallies: list[Tally] = []
    warnings = []
    for backend, answer in answers:
        try:
            document = _meter_document(answer.result())
        except NoAnswer:
            continue  # One port of each model is always closed.
        faults = [document.get("fault")]
        for entry in document["tallies"]:
            try:
                tallies.append(Tally.from_wire(entry))
            except SparkedgeError as error:
                faults.append(str(error))
        is_limited = any(client.may_use(backend) for client in _budgeted(record))
        if document.get("counts", True) or is_limited or needs_all:
            consequence = ", on which a key's tokens_per_day depends" if is_limited else ""
            warnings += [f"The engine of {backend.name} does not count tokens{consequence}. {f}" for f in faults if f]
    return tallies, list(dict.fromkeys(warnings))


def _meter_document(reply: Reply) -> dict[str, Any]:
    with suppress(SparkedgeError, LookupError, TypeError):
        document: dict[str, Any] = reply.json()
        if reply.status == HTTPStatus.OK and isinstance(document["tallies"], list):
            return document
    return {"tallies": [], "counts": False, "fault": "Run site.yml with no --limit, which says how to mend that."}


def _budgeted(record: Record) -> list[Client]:
    return [client for client in (record.options.named_clients if record.options else ()) if client.tokens_per_day]


def _attempt(layout: Layout, write: Callable[[], object]) -> list[str]:
    try:
        write()
    except OSError as error:
        return [f"The edge cannot keep token counts in {layout.usage}: {error}"]
    return []


def _read(path: Path) -> Tally | None:
    with suppress(SparkedgeError, OSError):
        return Tally.from_wire(read_document(path) or {})
    return None


def _stored(layout: Layout, first: str = "", last: str = "9") -> tuple[list[Tally], list[str]]:
    """The tallies of a period that can be read, and a sentence for each of the others."""
    found = {path: _read(path) for path in sorted(layout.usage.glob("[0-9]*.json")) if first <= day_of(path) <= last}
    return [tally for tally in found.values() if tally], [
        f"{path} is damaged, so its tokens are left out. site.yml mends it if an engine or another edge still has "
        "them, and restore.yml if a backup does. Otherwise add .damaged to its name."
        for path, tally in found.items()
        if not tally and path.exists()
    ]


def _largest(tallies: Iterable[Tally], first: str, last: str) -> list[Tally]:
    """A tally only grows, so of its copies the largest is the newest."""
    by_size = sorted((tally for tally in tallies if first <= tally.day <= last), key=lambda tally: tally.size)
    return list({tally.file_name: tally for tally in by_size}.values())


def _totals(tallies: Iterable[Tally], first: str, last: str) -> list[Row]:
    return summed(row for tally in _largest(tallies, first, last) for row in tally.rows)


def _news(layout: Layout, tallies: Iterable[Tally]) -> list[Tally]:
    # After a power cut an engine's file may be behind ours.
    pairs = ((tally, _read(layout.usage / tally.file_name)) for tally in _largest(tallies, today(-KEPT_DAYS), "9"))
    return [tally for tally, stored in pairs if stored is None or tally.size > stored.size]


def _store(layout: Layout, tallies: Iterable[Tally]) -> list[Tally]:
    for path in layout.usage.glob("[0-9]*.json"):
        if day_of(path) < today(-KEPT_DAYS):
            path.unlink(missing_ok=True)
    news = _news(layout, tallies)
    for tally in news:
        write_document(layout.usage / tally.file_name, asdict(tally), mode=0o600)
    return news


def _flag_spent_keys(layout: Layout, clients: Iterable[Client], rows: Iterable[Row]) -> None:
    """A flag holds its day and budget, and stays while they do, even if the counts behind it are lost."""
    # The folder is made early and a flag may stay empty, so that a full disk has nothing to refuse.
    layout.spent_keys.mkdir(parents=True, exist_ok=True)
    spent: Counter[str] = Counter()
    for row in rows:
        spent[row.client] += row.tokens
    stale = set(layout.spent_keys.glob("[!.]*"))
    for client in clients:
        flag, reason = layout.spent_keys / flag_name(today()[-2:], client.name), f"{today()} {client.tokens_per_day}"
        if read(flag) == File(reason):
            stale.discard(flag)
        elif client.tokens_per_day <= spent[client.name]:
            stale.discard(flag)
            flag.touch()
            with suppress(OSError):
                put(flag, File(reason))
    for path in stale:
        path.unlink(missing_ok=True)
