"""The keys that the edge makes, and what a run changes about the clients."""

from __future__ import annotations

import hmac
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from .layout import Record
from .settings import Client


@dataclass(frozen=True)
class Keyring:
    """What one edge tells the others, so that a client has the same key on all."""

    made: dict[str, str] = field(repr=False)  # by the client's name
    # For the keys that no edge has yet. It is new in each run, so a name that comes back gets another key.
    seed: str = field(default_factory=lambda: secrets.token_hex(32), repr=False)

    @classmethod
    def of(cls, live: Record | None) -> Keyring:
        clients = live.options.named_clients if live and live.options else ()
        return cls({client.name: client.key for client in clients if client.is_key_made})


def with_keys(clients: Iterable[Client], own: Keyring, shared: Sequence[Keyring]) -> tuple[Client, ...]:
    """Give a key to each client that has none. A key that is in use here never changes."""
    known = {name: key for ring in reversed([own, *shared]) for name, key in ring.made.items()}
    seed = [*shared, own][0].seed.encode()

    def with_key(client: Client) -> Client:
        new = f"sk-{hmac.new(seed, client.name.encode(), 'sha256').hexdigest()}"
        return replace(client, key=known.get(client.name, new), is_key_made=True)

    return tuple(client if client.key else with_key(client) for client in clients)


def needs_new_keys(clients: Iterable[Client], own: Keyring) -> bool:
    return any(client.is_key_made and client.name not in own.made for client in clients)


def compare(before: Iterable[Client], after: Iterable[Client]) -> dict[str, list[str]]:
    old, new = ({client.name: client for client in clients} for clients in (before, after))
    return {
        "added": [name for name in new if name not in old],
        "changed": [name for name in new if old.get(name, new[name]) != new[name]],
        "revoked": [name for name in old if name not in new],
    }
