"""The sheet that tells one person how to use their key."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from shlex import quote

from ..._shared.coerce import suggest
from ..._shared.errors import SparkedgeError
from ..._shared.model.wire import Wire
from ..site.layout import Layout, Record
from .cards import LIMITS, cards
from .settings import KEY, first_choice


def sheets(layout: Layout, names: Sequence[str]) -> dict[str, str]:
    """From what the edge serves now, so a sheet never holds a key that does not work."""
    record = Record.live(layout)
    clients = {one.name: (one.key, card) for one, card in cards(layout, record).items() if not one.has_expired}
    for name in (name for name in names if name not in clients):
        advice = suggest(name, clients) or f" The clients are: {', '.join(clients)}."
        raise SparkedgeError(f"edge_nginx_handover names a client that is unknown or has expired.{advice}")
    return {name: "\n".join(_sheet(record.domain if record else "", *clients[name])) + "\n" for name in names}


def terms(card: Wire) -> dict[str, str]:
    limits = (f"{most:,} {LIMITS[name]}" for name, most in card["limits"].items() if most)
    return {
        "Models": ", ".join(model["name"] for model in card["models"]) or "none",
        "Limits": "; ".join(limits) or "none",
        "Priority": card["priority"],
        "Expires": time.strftime("%F %H:%M UTC", time.gmtime(card["expires"])) if card["expires"] else "never",
    }


def _sheet(domain: str, key: str, card: Wire) -> Iterable[str]:
    yield f"Access to {domain} for {card['name']}. Keep this sheet to yourself.\n"
    head = {"Address": card["url"], "Page": card["page"], "Key": key, **terms(card)}
    yield from (f"{title + ':':<10}{text}" for title, text in head.items() if text)
    sections = {"First, put the key in your shell": [f"export {KEY}={quote(key)}"]}
    if card["trust"]:
        sections["Trust the endpoint's authority"] = card["trust"]
    model = first_choice(card["models"])
    sections.update(model.get("settings", {}))
    yield "\nPaste the lines that you need into a shell. To keep them, put each `export` in your shell's profile too."
    yield "Where the first line names a file, the lines go in that file."
    yield from filter(None, [model.get("warning")])
    for title, lines in sections.items():
        yield "\n".join(["", title, "-" * len(title), *lines])
