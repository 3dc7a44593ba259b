"""Give an edge the identity in a backup. One that serves takes it up at once, and a bare host at its first run."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._shared.errors import SparkedgeError
from .converge import converge
from .identity import keys
from .identity.identity import Identity, keyring_file
from .identity.inheritance import Peers, own_keyring, restored_authority
from .identity.keys import Keyring
from .site.layout import Layout, Record
from .site.transaction import File, locked, put, read
from .usage import usage


def restore(layout: Layout, peers: Peers, router: str, check_mode: bool) -> dict[str, Any]:
    live, own = Record.live(layout), own_keyring(layout, is_dispensable=True)
    if live and live.options and own and not any(_is_of(each, own, live.options.names) for each in peers.backup):
        raise SparkedgeError(
            f"The backup is of {', '.join(peers.backup[0].names) or 'another endpoint'}, and this edge serves "
            f"{live.domain} with other keys. Nothing was changed. Name this endpoint's in edge_nginx_backup_file. "
            "Or, to give up this edge's keys for the backup's, first run backup.yml with another file, and "
            "teardown.yml with edge_nginx_remove_keys: true."
        )
    if live and live.options and live.serves_api and layout.live_folder():
        result = converge(layout, {"router": router}, check_mode, keys_only=True, peers=peers)
        return {**result, "warnings": [one for one in result["warnings"] if "edge_nginx_clients" not in one]}
    with locked(layout):
        files = {layout.keyring: keyring_file(keys.restored(own, [each.keyring for each in peers.backup]))}
        if authority := restored_authority(layout, own, peers.backup):
            files[layout.authority_with_key] = File(authority, 0o600)
        files = {path: file for path, file in files.items() if read(path) != file}
        if not check_mode:
            for path, file in files.items():
                put(path, file)
        adds = usage.absorb(layout, [asdict(tally) for each in peers.backup for tally in each.counts], check_mode)
    return {
        "changed": bool(files or adds),
        "changes": [f"update {path}" for path in files],
        "packages": [],
        "needs_keyrings": False,
    }


def _is_of(saved: Identity, own: Keyring, names: tuple[str, ...]) -> bool:
    def marks(ring: Keyring) -> set[str]:
        return {ring.id, *ring.revoked, *(keys.digest(client.key) for client in ring.clients)}

    return bool(marks(own) & marks(saved.keyring) or set(names) & set(saved.names))
