"""The sheet that tells one person how to use their key."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Sequence
from shlex import quote

from .._clients.settings import KEY, client_settings
from .._clients.shapes import ANTHROPIC, CLAUDE_CODE, CODEX, OPENAI
from .._coerce import suggest
from .._errors import SparkedgeError
from .._model.task import TASKS
from .authority import how_to_trust
from .layout import Layout, Record
from .settings import LOCAL, Client


def sheets(layout: Layout, names: Sequence[str]) -> dict[str, str]:
    """From what the edge serves now, so a sheet never holds a key that does not work."""
    record = Record.live(layout)
    if not (record and record.options and record.serves_api):
        raise SparkedgeError("This host serves no endpoint of this release yet. Run site.yml first.")
    clients = {client.name: client for client in record.options.clients}
    for name in (name for name in names if name not in clients):
        advice = suggest(name, clients) or f" The clients are: {', '.join(clients)}."
        raise SparkedgeError(f"edge_nginx_handover names a client that is unknown or has expired.{advice}")
    authority = layout.authority.read_text() if record.options.tls_mode == LOCAL else ""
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
        sections["Save the endpoint's authority as ca.pem"] = authority.splitlines()
        sections["Have your programs trust it, with the full path of ca.pem"] = how_to_trust("ca.pem")
    model = next((backend.name for backend in backends if TASKS[backend.task].generates), "")
    sections["OpenAI SDK"] = client_settings(OPENAI, record.url, model or backends[0].name, None)
    if model:
        sections.update(_chat_programs(record.url, model))
    for title, lines in sections.items():
        yield "\n".join(["", title, "-" * len(title), *lines])


def _chat_programs(url: str, model: str) -> dict[str, list[str]]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": f"{{env:{KEY}}}"},
        "models": {model: {}},
    }
    opencode = json.dumps({"model": f"sparkedge/{model}", "provider": {"sparkedge": provider}}, indent=2)
    return {
        "Anthropic SDK": client_settings(ANTHROPIC, url, model, None),
        "Claude Code": client_settings(CLAUDE_CODE, url, model, None),
        "Codex": client_settings(CODEX, url, model, None),
        "opencode, in ~/.config/opencode/opencode.json": opencode.splitlines(),
        "aider": [
            f"export OPENAI_API_BASE={quote(url + '/v1')}",
            f'export OPENAI_API_KEY="${KEY}"',
            f"aider --model {quote('openai/' + model)}",
        ],
        "Open WebUI, before its first start": [
            f"export OPENAI_API_BASE_URL={quote(url + '/v1')}",
            f'export OPENAI_API_KEY="${KEY}"',
            "# Later, enter the address and the key under Admin Settings, Connections.",
        ],
    }
