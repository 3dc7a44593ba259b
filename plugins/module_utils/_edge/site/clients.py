"""edge_nginx_clients as people type it. A slip can put a key anywhere in an entry, so no message quotes any of one."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone

from ..._shared.coerce import as_int, as_list, as_mapping, as_secret, suggest
from ..._shared.errors import SparkedgeError
from .settings import PRIORITIES, SHORT_KEY, Backend, Client

FIELDS = ("name", "key", "models", "requests_per_minute", "max_streams", "tokens_per_day", "priority", "expires")
# nginx reads a word of at most 4,096 bytes, and an escaped character takes four.
LONGEST_KEY = 1000
MULTIPLES = {"k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}


def parse_clients(
    value: object, backends: Sequence[Backend], usage: bool, may_be_unserved: Callable[[str], bool] = lambda _: False
) -> tuple[Client, ...]:
    known = {alias: backend.name for backend in backends for alias in backend.served_names}
    known.update({adapter: adapter for backend in backends for adapter in backend.adapters})
    clients: list[Client] = []
    for number, entry in enumerate(as_list(value, "edge_nginx_clients"), 1):
        where = f"entry {number} of edge_nginx_clients"
        client = _client(entry, where, known)
        for model in (model for model in client.models if known and model not in known and not may_be_unserved(model)):
            advice = suggest(model, known) or f" The models are: {', '.join(known)}."
            raise SparkedgeError(f"A model in {where} is not served.{advice}")
        if client.tokens_per_day and not usage:
            raise SparkedgeError(f"tokens_per_day in {where} needs edge_nginx_usage: true, and a run of site.yml.")
        for earlier, other in enumerate(clients, 1):
            if shared := "name" if client.name == other.name else "key" if client.key == other.key != "" else "":
                raise SparkedgeError(f"Entries {earlier} and {number} of edge_nginx_clients have the same {shared}.")
        clients.append(client)
    return tuple(clients)


def parse_key(value: object, name: str) -> str:
    key = as_secret(value, name)
    if not key.isascii() or len(key) > LONGEST_KEY:
        raise SparkedgeError(f"{name} must be at most {LONGEST_KEY} ASCII characters, as it travels in an HTTP header.")
    return key


def _client(value: object, where: str, known: Mapping[str, str]) -> Client:
    entry = as_mapping(value, where.capitalize())

    def limit(field: str, most: int) -> int:
        try:
            return 0 if entry.get(field) in (None, "") else as_int(_spelt_out(entry[field]), field, 1, most)
        except SparkedgeError:
            raise SparkedgeError(f"{field} in {where} must be a whole number from 1 to {most}.") from None

    for unknown in (field for field in entry if field not in FIELDS):
        advice = suggest(unknown, FIELDS) or f" It takes {', '.join(FIELDS)}, each followed by a colon and a space."
        raise SparkedgeError(f"There is an unknown field in {where}.{advice}")
    name = _text(entry.get("name"), f"The name in {where}")
    if not re.fullmatch(r"\w[\w .@+-]{0,63}", name, re.ASCII):
        raise SparkedgeError(f"The name in {where} takes 1 to 64 ASCII letters, digits, spaces and _.@+-")
    key = parse_key(entry.get("key"), f"The key in {where}")
    if "key" in entry and not key:
        raise SparkedgeError(f"The key in {where} is empty. Fill it in, or leave the field out to have one made.")
    if len(key) < SHORT_KEY and re.search(r"\bsk-|\bkey |[0-9a-f]{32}", name):
        raise SparkedgeError(f"The name in {where} looks like a key, and names are shown and logged.")
    priority = _text(entry.get("priority"), f"priority in {where}").lower() or "normal"
    if priority not in PRIORITIES:
        raise SparkedgeError(f"priority in {where} must be high, normal or low.")
    return Client(
        name,
        key,
        requests_per_minute=limit("requests_per_minute", 65535),
        max_streams=limit("max_streams", 65535),
        models=() if entry.get("models") is None else _models(entry["models"], where, known),
        tokens_per_day=limit("tokens_per_day", 10**15),
        priority=priority,
        expires=0 if entry.get("expires") in (None, "") else _moment(entry["expires"], where),
    )


def _spelt_out(value: object) -> object:
    """500k, 2M and 1.5B, as people write numbers of tokens."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmbg])", str(value).strip().lower(), re.ASCII)
    return round(float(found[1]) * MULTIPLES[found[2]]) if found else value


def _models(value: object, where: str, known: Mapping[str, str]) -> tuple[str, ...]:
    models = [_text(model, f"A model in {where}") for model in as_list(value, f"models in {where}")]
    if not models:
        raise SparkedgeError(f"There is an empty list of models in {where}. Leave it out to allow all.")
    return tuple(dict.fromkeys(known.get(model, model) for model in models))


def _moment(value: object, where: str) -> int:
    """A day stands for its start, and a time with no zone for UTC."""
    text = re.sub(r"\s*(Z|UTC)$", "+00:00", str(value).strip().upper())
    try:
        # Python's own reader takes more spellings with each version, and a key must expire alike on every edge.
        if not re.fullmatch(r"2[01]\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?([+-]\d\d:\d\d)?)?", text):
            raise ValueError
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SparkedgeError(f"expires in {where} must be like 2027-01-31 or 2027-01-31T18:00:00+01:00.") from None
    return int(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())


def _text(value: object, name: str) -> str:
    """A whole number, such as a staff number, is text too."""
    return as_secret(str(value) if type(value) is int else value, name)
