"""What a release's last good start really took. The next forecast for that model and image prefers it to estimates."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..._shared.budget.measured import Measured, read_startup_log
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from .release import Release

FILE_NAME = "measured.json"
STARTUP_LINES = 20_000


def keep_measure(release: Release, log: str, available_before_gib: float, lowest_available_gib: float) -> None:
    memory = {"available_before_gib": round(available_before_gib, 3), "lowest_available_gib": lowest_available_gib}
    with suppress(OSError):  # A full disk must not cost the engine that has just started.
        write_document(release.engine_folder / FILE_NAME, {**read_startup_log(log).to_wire(), **memory})


def find_measure(release: Release) -> Measured:
    """Of a release that has passed its gate. With no figures, it still says which flags did start."""
    found = Measured()
    with suppress(SparkedgeError):
        found = Measured.from_wire(read_document(release.engine_folder / FILE_NAME), FILE_NAME)
    return replace(found, vllm_args=release.vllm_args)
