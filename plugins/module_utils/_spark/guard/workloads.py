"""The containers that the guard may end. Whatever is not registered here is not ours."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.paths import RUNTIME
from .cgroups import CONTAINER_ID

WORKLOADS = RUNTIME / "workloads"


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str  # "probe" or "engine"
    container_id: str
    starting: bool
    since: float  # Unix time
    forecast_available_gib: float | None = None
    phases: Sequence[tuple[float, str]] = ()


def register(workload: Workload, folder: Path = WORKLOADS) -> None:
    """Put a container under the guard, before it starts. A second call with the same name replaces the first."""
    if not re.fullmatch(CONTAINER_ID, workload.container_id):
        raise SparkedgeError(f"Cannot guard {workload.name}: '{workload.container_id}' is not a full container ID.")
    write_document(_file(workload.name, folder), asdict(workload))


def unregister(name: str, folder: Path = WORKLOADS) -> None:
    _file(name, folder).unlink(missing_ok=True)


def registered(folder: Path = WORKLOADS) -> list[Workload]:
    """Probes, then engines that are starting, then the rest; the newest first in each group."""
    workloads = filter(None, map(_read, folder.glob("*.json")))
    return sorted(workloads, key=lambda workload: (workload.kind == "engine", not workload.starting, -workload.since))


def _file(name: str, folder: Path) -> Path:
    return folder / f"{quote(name, safe='')}.json"


def _read(path: Path) -> Workload | None:
    try:
        fields = read_document(path) or {}
        return Workload(**{**fields, "since": float(fields["since"])})
    except (OSError, SparkedgeError, KeyError, TypeError, ValueError):
        return None  # One bad file must not shield the other workloads.
