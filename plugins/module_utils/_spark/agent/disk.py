"""A little disk space that is kept back, so that an engine can be restarted after something has filled the disk."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from ..._shared.paths import STATE
from ..guard.incidents import record

SPARE_FILE = STATE / "spare-space"
SHARE_BYTES = 16 * 2**20  # enough for the records of one restart, and for Docker's container
SHARES = 4


def is_full(folder: Path = STATE) -> bool:
    return folder.exists() and shutil.disk_usage(folder).free < SHARE_BYTES // 2


def keep_spare_space() -> None:
    if _spare_bytes() < SHARES * SHARE_BYTES and shutil.disk_usage(STATE).free > 2 * SHARES * SHARE_BYTES:
        with SPARE_FILE.open("ab") as stream:
            os.posix_fallocate(stream.fileno(), 0, SHARES * SHARE_BYTES)


def make_room() -> None:
    """One share at a time and only when it is needed, since whatever filled the disk may take that too."""
    if is_full() and _spare_bytes():
        os.truncate(SPARE_FILE, max(0, _spare_bytes() - SHARE_BYTES))
        record("disk", str(STATE), f"The disk of {STATE} is full. Free some space, or run prune.yml.")


def _spare_bytes() -> int:
    return SPARE_FILE.stat().st_size if SPARE_FILE.exists() else 0
