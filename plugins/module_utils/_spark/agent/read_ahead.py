"""Bring the weights into the page cache while the engine imports its code, and the disk has nothing to do."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ..._shared.meminfo import GIB
from .release import Release


def read_ahead(release: Release, spare_gib: float) -> None:
    """No further than the memory that is spare: to CUDA on unified memory, the page cache is not free."""
    if not release.snapshot:
        return
    folder, left = Path(release.snapshot), int(spare_gib * GIB)
    with suppress(OSError):  # The engine says what is wrong with its files.
        for file in [folder / name for name in release.weights.gguf] or sorted(folder.glob("*.safetensors")):
            left -= _read(file, left)


def _read(file: Path, most_bytes: int) -> int:
    with file.open("rb") as source, Path(os.devnull).open("wb") as sink:
        end, done = min(most_bytes, os.lseek(source.fileno(), 0, os.SEEK_HOLE)), 0
        while done < end and (sent := os.sendfile(sink.fileno(), source.fileno(), done, end - done)):
            done += sent
    return done
