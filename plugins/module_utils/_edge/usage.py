"""Fetch the engines' token counts, keep them for a year, and hold back the keys that have spent their day's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .._errors import SparkedgeError
from .._files import read_document, write_document
from .._http import NoAnswer
from .._usage.report import as_csv, as_page, as_table
from .._usage.totals import ROUTE, Row, Tally, day_of, summed, today
from .admission import flag_name
from .layout import Layout, Record
from .probe import engines
from .settings import Options
from .transaction import File, put

KEPT_DAYS = 400


def fetch(record: Record) -> tuple[list[Tally], list[str]]:
    """The engines' tallies, and warnings."""
    with ThreadPoolExecutor() as pool:
        answers = [(each, pool.submit(engine.request, ROUTE)) for each, engine in engines(record, record.backends)]
    tallies: list[Tally] = []
    warnings = []
    for backend, answer in answers:
        try:
            reply = answer.result()
            if reply.status != HTTPStatus.OK:
                raise SparkedgeError("Run site.yml with edge_nginx_usage: true, and with no --limit.")
            document = reply.json()
            tallies += map(Tally.from_wire, document["tallies"])
            if document["fault"]:
                raise SparkedgeError(document["fault"])
        except NoAnswer:
            continue  # One port of each model is always closed.
        except (SparkedgeError, LookupError, TypeError) as error:
            warnings.append(f"The engine of {backend.name} does not count tokens. {error}")
    return tallies, warnings


def collect(layout: Layout, record: Record) -> list[str]:
    """Returns warnings. An engine reports running totals, so a fetch that is missed or repeated changes no sum."""
    tallies, warnings = fetch(record)
    for tally in tallies:
        stored = _stored(layout.usage / tally.file_name)
        # After a power cut an engine's file may be behind ours.
        if tally.day >= today(-KEPT_DAYS) and (stored is None or tally.size > stored.size):
            write_document(layout.usage / tally.file_name, asdict(tally), mode=0o600)
    for path in layout.usage.glob("*.json"):
        if day_of(path) < today(-KEPT_DAYS):
            path.unlink(missing_ok=True)
    if record.options:
        _flag_spent_keys(layout, record.options)
    return warnings


def totals(layout: Layout, first: str, last: str, fresh: Iterable[Tally] = ()) -> list[Row]:
    """One row for each day, client and model."""
    paths = [path for path in layout.usage.glob("*.json") if first <= day_of(path) <= last]
    tallies = [*filter(None, map(_stored, paths)), *(tally for tally in fresh if first <= tally.day <= last)]
    largest = {tally.file_name: tally for tally in sorted(tallies, key=lambda tally: tally.size)}
    return summed(row for tally in largest.values() for row in tally.rows)


def report(layout: Layout, first_day: object, last_day: object) -> dict[str, Any]:
    """The result of the module edge_usage_info."""
    last = _day(last_day or today(), "edge_nginx_usage_to")
    first = _day(first_day or date.fromisoformat(last) - timedelta(29), "edge_nginx_usage_from")
    if first > last:
        raise SparkedgeError(f"edge_nginx_usage_from, {first}, is after the period's last day, {last}.")
    record = Record.live(layout)
    if record and record.options and record.options.usage:
        fresh, warnings = fetch(record)
    elif layout.usage.is_dir():
        fresh, warnings = [], ["Tokens are no longer counted. These are the totals from before."]
    else:
        raise SparkedgeError("No tokens are counted. Set edge_nginx_usage: true, and run site.yml.")
    rows = totals(layout, first, last, fresh)
    return {
        "rows": [asdict(row) for row in rows],
        "table": as_table(rows, first, last),
        "csv": as_csv(rows),
        "page": as_page(rows, first, last),
        "warnings": warnings,
    }


def _day(value: object, name: str) -> str:
    with suppress(ValueError):
        if re.fullmatch(r"20\d\d-\d\d-\d\d", text := str(value).strip()):
            return str(date.fromisoformat(text))
    raise SparkedgeError(f"{name} must be a day such as 2027-01-31, not {value!r}.")


def _stored(path: Path) -> Tally | None:
    document = read_document(path)
    return Tally.from_wire(document) if document else None


def _flag_spent_keys(layout: Layout, options: Options) -> None:
    day = today()
    spent: Counter[str] = Counter()
    for row in totals(layout, day, day):
        spent[row.client] += row.tokens
    over = [client for client in options.named_clients if 0 < client.tokens_per_day <= spent[client.name]]
    flags = {layout.spent_keys / flag_name(day[-2:], client.name) for client in over}
    for path in flags:
        put(path, File(""))
    for path in set(layout.spent_keys.glob("[!.]*")) - flags:
        path.unlink(missing_ok=True)
