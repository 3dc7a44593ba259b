"""The file of backup.yml and restore.yml: each edge's identity, with a checksum."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..._shared.errors import DamagedFile, SparkedgeError
from ..._shared.files import read_document
from .identity import Identity

KIND = "sparkedge.inference backup"


def as_backup(edges: Mapping[str, Identity]) -> str:
    wire = {host: identity.to_wire() for host, identity in edges.items()}
    saved = time.strftime("%FT%TZ", time.gmtime())
    return json.dumps({"format": 1, "kind": KIND, "saved": saved, "sha256": _checksum(wire), "edges": wire}) + "\n"


def read_backup(path: Path) -> dict[str, Identity]:
    """By the edge's name in the inventory."""
    if not path.is_file():
        raise SparkedgeError(f"There is no file {path}. Name the backup in edge_nginx_backup_file.")
    with suppress(DamagedFile, LookupError, TypeError, AttributeError):
        document = read_document(path) or {}
        if document["kind"] == KIND and document["edges"] and document["sha256"] == _checksum(document["edges"]):
            return {host: Identity.from_wire(wire) for host, wire in document["edges"].items()}
    raise DamagedFile(
        f"{path} is damaged, or is not from backup.yml. Nothing was changed. Name another in edge_nginx_backup_file."
    )


def _checksum(wire: object) -> str:
    return hashlib.sha256(json.dumps(wire, sort_keys=True).encode()).hexdigest()
