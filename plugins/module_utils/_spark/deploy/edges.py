"""Which edges this Spark has served. The controller keeps no state, so only a Spark can tell that an edge has moved."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ..._shared.copies import read_kept, write_kept
from ..._shared.files import read_document
from ..._shared.model.fleet import KnownEdges
from ..._shared.paths import STATE

EDGES_FILE = STATE / "edges.json"
SITE, KEYRING = Path("/etc/nginx/sparkedge"), Path("/var/lib/sparkedge-edge/keys.json")


def known_edges() -> KnownEdges:
    return KnownEdges(read_kept(EDGES_FILE, read_edges), SITE.is_dir(), KEYRING.exists())


def keep_edges(names: list[str] | None) -> None:
    if names is not None and STATE.is_dir() and names != read_kept(EDGES_FILE, read_edges):
        with suppress(OSError):  # A full disk must not keep the lock.
            write_kept(EDGES_FILE, json.dumps({"format": 1, "names": names}) + "\n")


def read_edges(path: Path) -> list[str]:
    return list((read_document(path) or {})["names"])
