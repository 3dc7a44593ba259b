"""The sheet that tells one person how to use their key."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from shlex import quote

from ..._shared.coerce import suggest
from ..._shared.errors import SparkedgeError
from ..._shared.model.task import TASKS
from ..site.layout import Layout, Record
from ..site.settings import LOCAL, Client
from ..tls.authority import for_clients
from ..tls.trust import trust_settings
from .settings import KEY, client_settings, context_warning
from .shapes import OPENAI
from .survey import context_of


def sheets(layout: Layout, names: Sequence[str]) -> dict[str, str]:
    """From what the edge serves now, so a sheet never holds a key that does not work."""
    record = Record.live(layout)
    if not (record and record.options and record.serves_api):
        raise SparkedgeError("This host serves no endpoint of this release yet. Run site.yml first.")
    clients = {client.name: client for client in record.options.clients}
    for name in (name for name in names if name not in clients):
        advice = suggest(name, clients) or f" The clients are: {', '.join(clients)}."
        raise SparkedgeError(f"edge_nginx_handover names a client that is unknown or has expired.{advice}")
    authority = for_clients(layout) if record.options.tls_mode == LOCAL else ""
    return {name: "\n".join(_sheet(record, clients[name], authority)) + "\n" for name in names}


def _sheet(record: Record, client: Client, authority: str) -> Iterable[str]:
    backends = [backend for backend in record.backends if not client.models or backend.name in client.models]
    limits = {
        "requests a minute": client.requests_per_minute,
        "requests at once": client.max_streams,
        "tokens a day": client.tokens_per_day,
    }
    yield f"Access to {record.domain} for {client.name}. Keep this sheet to yourself.\n"
    yield f"Address:  {record.url}/v1"
    yield f"Key:      {client.key}"
    yield f"Models:   {', '.join(backend.name for backend in backends)}"
    yield f"Limits:   {'; '.join(f'{most:,} {what}' for what, most in limits.items() if most) or 'none'}"
    yield f"Priority: {client.priority}"
    yield f"Expires:  {time.strftime('%F %H:%M UTC', time.gmtime(client.expires)) if client.expires else 'never'}"
    sections = {"First, put the key in your shell": [f"export {KEY}={quote(client.key)}"]}
    if authority:
        sections["Trust the endpoint's authority"] = trust_settings(record.domain, authority)
    backend = next((each for each in backends if TASKS[each.task].generates), backends[0])
    context = context_of(record, backend)
    settings = client_settings(record.url, backend.name, context)
    sections.update(settings if TASKS[backend.task].generates else {OPENAI: settings[OPENAI]})
    yield "\nPaste the lines that you need into a shell. To keep them, put each `export` in your shell's profile too."
    yield "Where the first line names a file, the lines go in that file."
    if TASKS[backend.task].generates and (warning := context_warning(backend.name, context)):
        yield warning
    for title, lines in sections.items():
        yield "\n".join(["", title, "-" * len(title), *lines])
