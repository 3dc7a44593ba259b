"""What an endpoint cannot make again: its keys and revocations, its authority and its counts.

The keyring is stored apart from nginx's files. Each generation has a copy, so that both change in one step.
"""

from __future__ import annotations

import base64
import hmac
import json
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..._shared.errors import DamagedFile
from ..._shared.files import read_document
from ..._usage.totals import Tally
from ..reader.tree import load
from ..site.layout import KEYS_NAME, OPTIONS_NAME, Layout, Record, sound_document
from ..site.settings import FIRST_CLIENT, Client, Options
from ..site.transaction import File
from ..usage import usage
from . import ledger
from .keys import Keyring, digest, merged


@dataclass(frozen=True)
class Identity:
    """One edge's, as it goes to the other edges and into a backup."""

    keyring: Keyring
    names: tuple[str, ...] = ()
    authority: str = field(default="", repr=False)
    counts: tuple[Tally, ...] = ()

    @classmethod
    def of(cls, layout: Layout) -> Identity | None:
        keyring, live = load_keyring(layout), Record.live(layout)
        names = live.options.names if live and live.options else ()
        counts = tuple(map(Tally.from_wire, usage.export(layout)))
        return cls(keyring, names, ledger.own_authority(layout), counts) if keyring else None

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any]) -> Identity:
        counts = tuple(map(Tally.from_wire, wire["counts"]))
        return cls(Keyring.from_wire(wire["keyring"]), tuple(wire["names"]), wire["authority"], counts)

    def to_wire(self) -> dict[str, Any]:
        return {**vars(self), "keyring": self.keyring.to_wire(), "counts": list(map(asdict, self.counts))}

    @classmethod
    def unpack(cls, parcel: Mapping[str, str]) -> Identity:
        return cls.from_wire(json.loads(zlib.decompress(base64.b64decode(parcel["packed"]))))

    def pack(self) -> dict[str, str]:
        """As one word, since Ansible would look at each value in a year of counts, and might take it for a template."""
        return {"packed": base64.b64encode(zlib.compress(json.dumps(self.to_wire()).encode())).decode()}


def keyring_file(keyring: Keyring) -> File:
    return File(json.dumps({"format": 1, **keyring.to_wire()}, indent=2, sort_keys=True) + "\n", 0o600)


def load_keyring(layout: Layout) -> Keyring | None:
    """From whichever copy can be read. None where the edge has never had one."""
    folders = sorted(
        (path for path in layout.generations.glob("*") if path.is_dir()), key=lambda at: at.stat().st_mtime
    )
    folder = layout.live_folder() or next(reversed(folders), layout.generations)
    stored, served = _read(layout.keyring), _read(folder / KEYS_NAME)
    if not served and (earlier := _of_earlier_release(folder)):
        is_news = not stored or (_keys(earlier) != _keys(stored) and not earlier.lacks_limits)
        served = earlier if is_news else None
    if rings := [ring for ring in (stored, served) if ring]:
        return merged(rings)
    if layout.keyring.exists():
        raise DamagedFile(
            f"{layout.keyring} is damaged, and the edge has no other copy of its clients' keys. Run restore.yml. "
            "With no backup, set edge_nginx_start_afresh: true, and every client gets a new key."
        )
    return None


def fingerprint(keyring: Keyring, options: Options) -> str:
    """The same on edges that agree. It tells nothing about a key."""
    agreed = json.dumps(sorted(json.dumps(asdict(one)) for one in keyring.clients))
    return hmac.new(options.engine_key.encode(), agreed.encode(), "sha256").hexdigest()[:12]


def _keys(keyring: Keyring) -> set[str]:
    return {client.key for client in keyring.clients}


def _read(path: Path) -> Keyring | None:
    with suppress(DamagedFile, LookupError, TypeError):
        return Keyring.from_wire(read_document(path) or {})
    return None


def _of_earlier_release(folder: Path) -> Keyring | None:
    """Release 0.2.0 kept the keys in a generation's options, and 0.1.0 in nginx's own list alone."""
    source = folder / OPTIONS_NAME
    try:
        options = Options.from_wire(sound_document(source)["options"])
        clients = [
            replace(one, models=tuple(name for name in one.models if name not in one.former_models), former_models=())
            for one in options.named_clients
        ]
        ring = Keyring(tuple(clients or [Client(FIRST_CLIENT, options.engine_key, is_key_made=True)]))
        ring = replace(ring, is_shared=not clients)
    except (LookupError, TypeError):
        source = folder / "clients.conf"
        maps = [each for each in load(source).find("map") if each.args[-1:] == ("$sparkedge_client",)]
        keys = {
            row.args[0]: _unescaped(row.name) for each in maps for row in each.children or () if row.name != "default"
        }
        if not keys:
            return None
        is_shared = list(keys) == [FIRST_CLIENT] and keys[FIRST_CLIENT] in served_engine_keys(folder)
        clients = [Client(name, key, is_key_made=True) for name, key in keys.items()]
        ring = Keyring(tuple(clients), is_shared=is_shared, lacks_limits=not is_shared)
    return replace(ring, changed=source.stat().st_mtime, id=digest(f"{folder.name} {ring.clients[0].key}")[:16])


def served_engine_keys(folder: Path) -> list[str]:
    return [each.args[0] for each in load(folder / "engine-key.conf").find("geo", "default")]


def _unescaped(pattern: str) -> str:
    return re.sub(r"\\x(..)", lambda found: chr(int(found[1], 16)), pattern.removeprefix("~^").removesuffix(r"\z"))
