"""The models that an operator has stopped on purpose. That lasts through reboots, requests and other runs."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ..._shared.copies import read_kept, write_kept
from ..._shared.files import as_document, read_document
from ..._shared.paths import STATE

PAUSES_FILE = STATE / "pauses.json"
EVERY_MODEL = "*"  # also one that is deployed later


@dataclass(frozen=True)
class Pause:
    since: float
    message: str  # for clients

    def describe(self) -> str:
        return f"paused since {time.strftime('%F %T', time.localtime(self.since))}: {self.message}"


def load_pauses() -> dict[str, Pause]:
    """With no sound record nothing is paused. A start still waits for its memory, so it pushes no other work aside."""
    return read_kept(PAUSES_FILE, read_pauses) or {}


def read_pauses(file: Path) -> dict[str, Pause]:
    return {name: Pause(**pause) for name, pause in (read_document(file) or {})["models"].items()}


def save_pauses(pauses: Mapping[str, Pause]) -> None:
    write_kept(PAUSES_FILE, as_document({"models": {name: asdict(pause) for name, pause in pauses.items()}}))


def find_pause(model: str) -> Pause | None:
    pauses = load_pauses()
    return pauses.get(model) or pauses.get(EVERY_MODEL)
