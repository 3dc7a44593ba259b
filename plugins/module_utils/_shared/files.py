"""Files that survive a power cut whole, and JSON documents that carry a format version."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Callable

from .errors import DamagedFile, DiskFull, SparkedgeError

Migration = Callable[[dict[str, Any]], dict[str, Any]]
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_ADVICE = "site.yml mends it. If that stops here too, restore the file from a backup."


def write_atomic(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    try:
        _replace(path, content, mode)
    except OSError as error:
        if error.errno in NO_SPACE:
            raise DiskFull(path) from error
        raise


def _replace(path: Path, content: str | bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The leading dot keeps a half-written file out of globs such as nginx's conf.d/*.conf.
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def as_document(document: Mapping[str, Any], version: int = 1) -> str:
    return json.dumps({"format": version, **document}, indent=2, sort_keys=True) + "\n"


def write_document(path: Path, document: Mapping[str, Any], version: int = 1, mode: int = 0o644) -> None:
    write_atomic(path, as_document(document, version), mode)


def checksum_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def read_document(
    path: Path, version: int = 1, migrations: Mapping[int, Migration] | None = None
) -> dict[str, Any] | None:
    """The document in format `version`, without its `format` key, or None where there is no file.

    `migrations[n]` turns format n into format n + 1. The file itself stays as it is until it is next written.
    """
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DamagedFile(f"{path} is not valid JSON ({error}). {_ADVICE}") from error
    found = document.pop("format", None) if isinstance(document, dict) else None
    if type(found) is not int or found < 1:  # isinstance would let `true` through
        raise DamagedFile(f"{path} is damaged: it has no valid format number. {_ADVICE}")
    if found > version:
        raise SparkedgeError(
            f"{path} has format {found}, and this release reads format {version}. Upgrade sparkedge.inference."
        )
    for step in range(found, version):
        if not migrations or step not in migrations:
            raise SparkedgeError(
                f"{path} has format {found}, which this release no longer reads. Upgrade one release at a time."
            )
        document = migrations[step](document)
    return dict(document)
