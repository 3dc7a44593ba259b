"""All that one client may know of the endpoint, but its key. The page, the sheets and `sparkedge env` show it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import asdict
from http import HTTPStatus

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from ..._shared.model.task import TASKS
from ..._shared.model.wire import Wire
from ..._usage.totals import today
from ..site.layout import Layout, Record
from ..site.probe import context_of, engines
from ..site.settings import LOCAL, Client
from ..site.transaction import File, put
from ..tls.authority import for_clients
from ..tls.trust import trust_settings
from ..usage.usage import rows_since
from .settings import client_settings, context_warning
from .shapes import OPENAI

DAYS_SHOWN = 30
LIMITS = {
    "requests_per_minute": "requests a minute",
    "max_streams": "requests at once",
    "tokens_per_day": "tokens a day",
}


def cards(layout: Layout, record: Record | None, needs_authority: bool = True) -> dict[Client, Wire]:
    if not (record and record.options and record.serves_api):
        raise SparkedgeError("This host serves no endpoint of this release yet. Run site.yml first.")
    authority = ""
    with nullcontext() if needs_authority else suppress(SparkedgeError):
        authority = for_clients(layout) if record.options.tls_mode == LOCAL else ""
    shared = {
        "url": f"{record.url}/v1",
        "page": f"{record.url}/" if record.options.page else None,
        "authority": authority,
        "trust": trust_settings(record.domain, authority) if authority else [],
    }
    models = {model["name"]: model for model in _models(record)}
    rows: dict[str, list[Wire]] = defaultdict(list)
    for row in rows_since(layout, today(1 - DAYS_SHOWN)) if record.options.usage else ():
        rows[row.client].append(asdict(row))
    return {
        client: {**shared, **_own(client, models), "usage": rows[client.name] if record.options.usage else None}
        for client in record.options.all_clients
    }


def publish(layout: Layout, record: Record) -> None:
    """Where nginx reads them. Other accounts can enter the folder but not list it, and a name follows from a key."""
    layout.cards.mkdir(mode=0o711, exist_ok=True)
    for client, card in cards(layout, record, needs_authority=False).items():  # The status names a lost one.
        put(layout.cards / client.card_name, File(json.dumps({"format": 1, **card}) + "\n"))


def sweep(layout: Layout, clients: Sequence[Client]) -> None:
    """Not for the timer, whose record may be older than a card."""
    for path in set(layout.cards.glob("*")) - {layout.cards / client.card_name for client in clients}:
        path.unlink(missing_ok=True)


def _own(client: Client, models: dict[str, Wire]) -> Wire:
    return {
        "name": client.name,
        "limits": {name: getattr(client, name) or None for name in LIMITS},
        "priority": client.priority,
        "expires": client.expires or None,
        "models": [model for name, model in models.items() if not client.models or name in client.models],
    }


def _models(record: Record) -> Iterator[Wire]:
    with ThreadPoolExecutor() as pool:
        answers = [(backend, pool.submit(_is_up, engine)) for backend, engine in engines(record, record.backends)]
    awake = {backend for backend, answer in answers if answer.result()}
    for backend in record.backends:
        generates = TASKS[backend.task].generates
        context = backend.max_model_len or (context_of(record, backend) if backend in awake else None)
        for name in backend.models:
            settings = client_settings(record.url, name, context)
            yield {
                "name": name,
                "task": backend.task,
                "context": context,
                "state": "awake" if backend in awake else "asleep" if backend.wake_servers else "down",
                "settings": settings if generates else {OPENAI: settings[OPENAI]},
                "warning": context_warning(name, context) if generates else None,
            }


def _is_up(engine: Endpoint) -> bool:
    with suppress(SparkedgeError):
        return engine.request("/health").status == HTTPStatus.OK
    return False
