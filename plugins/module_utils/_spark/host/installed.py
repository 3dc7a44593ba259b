"""The checksum of each program, unit and setting that a run has installed, by which status.yml tells a damaged one."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from ..._shared.copies import read_kept, write_kept
from ..._shared.files import as_document, checksum_of, read_document
from ..._shared.paths import STATE

INSTALLED_FILE = STATE / "installed.json"


def note_installed(paths: Iterable[Path], removed: Collection[Path] = ()) -> None:
    before = _load()
    after = {name: checksum for name, checksum in before.items() if Path(name) not in removed}
    after.update({str(path): checksum_of(path) for path in paths})
    if after != before:
        write_kept(INSTALLED_FILE, as_document({"files": after}), 0o600)  # A webhook's URL might be guessed from it.


def spoilt_files() -> list[Path]:
    return [Path(name) for name, checksum in _load().items() if checksum_of(Path(name)) != checksum]


def _load() -> dict[str, str]:
    return read_kept(INSTALLED_FILE, lambda path: dict((read_document(path) or {})["files"])) or {}
