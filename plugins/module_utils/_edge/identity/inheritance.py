"""What a run makes of this edge's identity, the other edges' and the settings. Nothing here alters the host."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..._shared.errors import DamagedFile, SparkedgeError
from ..site.layout import Layout
from ..site.settings import FIRST_CLIENT, LOCAL, Settings
from ..site.transaction import File
from ..tls import authority
from . import keys, ledger
from .identity import Identity, keyring_file, load_keyring
from .keys import Keyring


@dataclass(frozen=True)
class Peers:
    """The other edges, and those that have left the group."""

    identities: Sequence[Identity] = ()
    silent: Sequence[str] = ()  # those that could not be asked
    run_now: bool = False  # so nothing may be made, as each would make its own
    has_served: bool = False  # the Sparks served before this run, so there may be clients
    backup: Sequence[Identity] = ()  # to restore, with this edge's own first


@dataclass(frozen=True)
class Inheritance:
    settings: Settings  # with every client and key
    first_key: str
    authority: Mapping[Path, File]  # another's, to take the place of this edge's
    counts: list[dict[str, Any]]
    waits: bool
    clients: dict[str, list[str]]
    changes: list[str]
    warnings: list[str]


def inherit(layout: Layout, settings: Settings, peers: Peers) -> Inheritance:
    before = own_keyring(layout, is_dispensable=bool(settings.start_afresh or peers.identities or peers.backup))
    own = keys.restored(before, [each.keyring for each in peers.backup]) if peers.backup else before
    ring, new = keys.settled(own, [each.keyring for each in peers.identities], settings)
    is_local = settings.tls_mode == LOCAL and bool(shutil.which("openssl"))
    is_due = is_local and authority.is_due(layout, settings.replace_authority)
    offered = [restored_authority(layout, before, peers.backup)] if peers.backup else []
    offered += [] if settings.keys_only or authority.stored(layout) else [ledger.own_authority(layout)]
    offered += [each.authority for each in peers.identities if is_due or not own]
    offered = [text for text in offered if text and authority.identifier(text) != settings.replace_authority]
    taken = next((text for text in offered if is_local and authority.can_vouch(text, settings.names)), "")
    makes_authority = is_due and not taken

    is_blank = not (own or peers.identities)
    is_at_a_loss = is_blank and bool(new or makes_authority or settings.keeps_clients) and not settings.start_afresh
    if is_at_a_loss and peers.silent:
        raise SparkedgeError(
            f"This edge has no keys yet, and {', '.join(peers.silent)}, which may have those of your clients, "
            "cannot be asked. Nothing was changed. To bring them, start that host and keep it in the inventory for one "
            "run, in any group; or run restore.yml. To give every client a new key, set edge_nginx_start_afresh: true."
        )
    warnings = list(_warnings(before or next((each.keyring for each in peers.identities), None), ring, settings))
    if is_at_a_loss and peers.has_served and (new or makes_authority):
        warnings.append(
            f"This edge knows of no earlier one, so it makes {'new keys' if new else 'a new authority'}. "
            "If clients are set up for an earlier edge, restore.yml brings back what they have, now or afterwards."
        )
    elif offered and is_local and not taken and (peers.backup or not own):
        warnings.append(f"The other authority cannot vouch for {', '.join(settings.names)}, so this edge has its own.")
    if peers.silent and not is_blank:
        warnings.append(f"{', '.join(peers.silent)} could not be asked, and has the old keys until a run reaches it.")

    clients = keys.compare(before.clients if before else (), ring.clients)
    named = () if ring.is_shared else ring.clients
    return Inheritance(
        settings=replace(settings, named_clients=named, keyring=keyring_file(ring).text),
        first_key=ring.made.get(FIRST_CLIENT, ""),
        authority={layout.authority_with_key: File(taken, 0o600)} if taken else {},
        counts=[asdict(tally) for each in (*peers.identities, *peers.backup) for tally in each.counts],
        waits=peers.run_now and bool(new or makes_authority),
        clients=clients,
        changes=[f"make a key for {name}" for name in new]
        + [f"revoke the key of {name}" for name in clients["revoked"]],
        warnings=warnings,
    )


def own_keyring(layout: Layout, is_dispensable: bool) -> Keyring | None:
    try:
        return load_keyring(layout)
    except DamagedFile:
        if is_dispensable:
            return None
        raise


def restored_authority(layout: Layout, own: Keyring | None, backup: Sequence[Identity]) -> str:
    """The backup's, unless this very edge has had its authority replaced since."""
    saved = next((each for each in backup if own and each.keyring.id == own.id), None)
    if saved is None:
        return next(filter(None, (each.authority for each in backup)), "")
    trusted = layout.authority.read_text(errors="replace") if layout.authority.is_file() else ""
    current = authority.identifier(authority.stored(layout) or trusted)
    return saved.authority if current in ("", authority.identifier(saved.authority)) else ""


def _warnings(before: Keyring | None, ring: Keyring, settings: Settings) -> Iterator[str]:
    names = [client.name for client in ring.clients]
    if settings.keeps_clients and names != [FIRST_CLIENT]:
        yield f"edge_nginx_clients is not set, so the edge keeps the clients that it has: {', '.join(names)}."
    gone = [client.name for client in (before.clients if before else ()) if client.name not in names]
    if FIRST_CLIENT in gone:
        yield (
            "This run revokes the endpoint's first key for ever, as edge_nginx_clients does not list it. "
            f"The entry `name: {FIRST_CLIENT}` keeps it."
        )
    if others := [name for name in gone if name != FIRST_CLIENT]:
        yield f"This run revokes the key of {', '.join(others)}, as edge_nginx_clients no longer lists that name."
