"""Which clients have which key, and which keys must never work again. Nothing here looks at the host."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..._shared.errors import SparkedgeError
from ..site.settings import FIRST_CLIENT, UNKNOWN_KEY, Client, Settings


@dataclass(frozen=True)
class Keyring:
    clients: tuple[Client, ...] = ()  # as they were last listed, each with its key
    revoked: frozenset[str] = frozenset()  # the digests of made keys
    changed: float = 0  # when the list last changed, to tell the newest. 0 until there has been one
    is_shared: bool = False  # the one client has the engines' key, and follows it when it changes
    lacks_limits: bool = False  # it was rescued from nginx's own list of keys
    id: str = field(default_factory=lambda: secrets.token_hex(8))  # one that starts afresh has another

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any]) -> Keyring:
        clients = tuple(map(Client.from_wire, wire["clients"]))
        return cls(**{**wire, "clients": clients, "revoked": frozenset(wire["revoked"])})

    def to_wire(self) -> dict[str, Any]:
        return {**asdict(self), "revoked": sorted(self.revoked)}

    @property
    def made(self) -> dict[str, str]:
        return {client.name: client.key for client in self.clients if client.is_key_made and client.key}

    def revoking(self, keys: Iterable[str]) -> Keyring:
        return replace(self, revoked=self.revoked | set(map(digest, keys)))


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def merged(rings: Sequence[Keyring]) -> Keyring:
    """The newest list, and every revocation. A client whose key is revoked is left without one."""
    revoked, made = frozenset().union(*(ring.revoked for ring in rings)), _valid_keys(rings)
    newest = max(rings, key=lambda ring: ring.changed)
    clients = [
        replace(client, key=made.get(client.name, ""), is_key_made=True)
        if client.is_key_made or digest(client.key) in revoked
        else client
        for client in newest.clients
    ]
    return replace(newest, clients=tuple(clients), revoked=revoked, id=rings[0].id)


def settled(own: Keyring | None, others: Sequence[Keyring], settings: Settings) -> tuple[Keyring, list[str]]:
    """The keyring after this run, and the clients whose keys are new to every edge."""
    rings = [*others, *filter(None, [own])]  # Every edge is among the others, so all break a tie alike.
    known = merged(rings) if rings else Keyring(is_shared=not settings.makes_first_key)
    made = _valid_keys(rings)
    is_shared = known.is_shared and not settings.named_clients
    if is_shared and own and own.made.get(FIRST_CLIENT) in settings.engine_keys:
        made[FIRST_CLIENT] = own.made[FIRST_CLIENT]
    elif known.is_shared and not rings:
        made[FIRST_CLIENT] = settings.engine_key or UNKNOWN_KEY
    elif is_shared and settings.engine_key and made.get(FIRST_CLIENT) not in settings.engine_keys:
        # Engines that were set up again have a generated key, which is no reason to change the clients'.
        if settings.makes_first_key or settings.keys_only:
            is_shared = False
        else:
            made[FIRST_CLIENT] = settings.engine_key
    listed = _listed(known, settings)
    new = [client.name for client in listed if not (client.key or client.name in made)]
    made.update({name: f"sk-{secrets.token_hex(32)}" for name in new})
    clients = tuple(one if one.key else replace(one, key=made[one.name], is_key_made=True) for one in listed)
    unchanged = (ring.changed for ring in (own, known) if ring and ring.clients == clients)
    is_first_default = settings.keeps_clients and not known.changed
    changed = next(unchanged, 0 if is_first_default else max(time.time(), known.changed + 1))
    # Only its own, since edges with lists of their own must revoke nothing of each other's.
    gone = set(own.made.values() if own else ()) - {client.key for client in clients}
    return Keyring(clients, known.revoked, changed, is_shared, id=(own or known).id).revoking(gone), new


def restored(own: Keyring | None, saved: Sequence[Keyring]) -> Keyring:
    """An edge that has started afresh gives up its keys for those that the clients have. It keeps its newer list."""
    backup = merged(saved)
    if own is None:
        return backup
    if own.id in {ring.id for ring in saved} or (own.is_shared and backup.is_shared):
        return merged([own, backup])
    old = {name: key for name, key in backup.made.items() if digest(key) not in own.revoked}
    return merged([backup, own.revoking(key for name, key in own.made.items() if old.get(name, key) != key)])


def compare(before: Iterable[Client], after: Iterable[Client]) -> dict[str, list[str]]:
    old, new = ({one.name: replace(one, is_key_made=False) for one in clients} for clients in (before, after))
    return {
        "added": [name for name in new if name not in old],
        "changed": [name for name in new if old.get(name, new[name]) != new[name]],
        "revoked": [name for name in old if name not in new],
    }


def _valid_keys(rings: Sequence[Keyring]) -> dict[str, str]:
    """The made keys by name. Of two for one name, that in the newer list."""
    revoked = frozenset().union(*(ring.revoked for ring in rings))
    made = [pair for ring in sorted(rings, key=lambda ring: -ring.changed) for pair in ring.made.items()]
    return {name: key for name, key in reversed(made) if digest(key) not in revoked}


def _listed(known: Keyring, settings: Settings) -> Sequence[Client]:
    for client in (client for client in settings.named_clients if digest(client.key) in known.revoked):
        raise SparkedgeError(
            f"The key in {settings.label(client)} was revoked. Give another, or leave the field out to have one made."
        )
    if not settings.keeps_clients or known.is_shared or not known.clients:
        return settings.named_clients or [Client(FIRST_CLIENT, "")]
    if known.lacks_limits:
        raise SparkedgeError("Set edge_nginx_clients. The edge has its clients' keys, but no record of their limits.")
    if not settings.usage and any(client.tokens_per_day for client in known.clients):
        raise SparkedgeError("One of the edge's clients has tokens_per_day, which needs edge_nginx_usage: true.")
    names = {alias: backend.name for backend in settings.backends for alias in backend.served_names}
    return [
        replace(client, models=tuple(dict.fromkeys(names.get(model, model) for model in client.models)))
        for client in known.clients
    ]
