"""What a release's last good start really took. The next forecast for that model and image prefers it to estimates."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ..._shared.budget.declared import is_excess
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


def excess_warnings(releases: Iterable[Release]) -> list[str]:
    measures = ((one, find_measure(one).taken_gib or 0.0) for one in releases if one.entry.memory_gib)
    return [
        f"{one.name} took {taken:.1f} GiB at its start, and its memory_gib is {one.entry.memory_gib:g}. Raise that. "
        "Until then, each run counts what it took."
        for one, taken in measures
        if is_excess(taken, one.entry.memory_gib or 0.0)
    ]
