"""The Spark's own records: how to tell a sound one, and the mending of the others."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..._shared.copies import COPIES, copy_of, mend, read_sound
from ..._shared.files import read_document
from ..._shared.process import attempt
from ..guard.incidents import record
from ..guard.workloads import registered
from ..host.installed import INSTALLED_FILE
from ..image.ledger import LEDGER
from .disk import make_room
from .engine import FOLLOWING, IN_SERVICE, known_engines, read_engine
from .key import KEY_FILE, STAGED_KEY_FILE, read_key_file
from .locks import locked
from .pauses import PAUSES_FILE, read_pauses
from .release import RELEASES, engine_of, find_release, is_lost, read_release
from .settings import SETTINGS_FILE, read_settings
from .state import (
    BEFORE_FILE,
    DEPLOYMENTS_FILE,
    STAGED_FILE,
    STATE_FILE,
    find_staged,
    find_state,
    load_history,
    read_history,
    read_state,
    read_target,
)
from .system_host import PROBATION_FILE
from .unit_hooks import tell_guard


@dataclass(frozen=True)
class Record:
    path: Path
    read: Callable[[Path], object] = read_document  # raises, or gives None, unless the file is sound
    copy: Path | None = None
    is_needed: bool = False  # so it is missed even where it has no copy

    def fault(self) -> str:
        if self.path.exists():
            return "" if read_sound(self.path, self.read) is not None else f"{self.path} is damaged"
        return f"{self.path} is missing" if self.is_needed or (self.copy and self.copy.exists()) else ""


def lasting_records() -> Iterator[Record]:
    """Those that a restart or a way back depends on."""
    state, staged, engines = find_state(STATE_FILE), find_staged(), known_engines()
    current = {*(state.current if state else ()), *(engine.release for engine in engines)}
    for path, read in ((KEY_FILE, read_key_file), (SETTINGS_FILE, read_settings), (STATE_FILE, read_state)):
        yield Record(path, read, copy_of(path), is_needed=bool(current))
    others: dict[Path, Callable[[Path], object]] = {
        STAGED_KEY_FILE: read_key_file,
        STAGED_FILE: read_target,
        BEFORE_FILE: read_state,
        DEPLOYMENTS_FILE: read_history,
        PAUSES_FILE: read_pauses,
        **dict.fromkeys((PROBATION_FILE, LEDGER, INSTALLED_FILE), read_document),
        **{engine.record_file: read_engine for engine in engines},
        **{engine.environment_file: read_key_file for engine in engines},
    }
    yield from (Record(path, read, copy_of(path)) for path, read in others.items())
    known = {*current, *(staged.releases if staged else ()), *(path.name for path in RELEASES.glob("[!.]*"))}
    known.update(one for past in load_history().deployments for part in past.parts.values() for one in part)
    if state:
        known.update(state.last_good, state.rejected, *state.history.values())
    for release_id in sorted({*known, *map(engine_of, known)}):
        yield from _of_release(release_id, is_needed=release_id in current)


def mend_records(records: Iterable[Record]) -> None:
    """It takes no part in the engines' lock, so it goes on during a start."""
    with locked("mending"):
        said = _mend(records)
        guarded = {workload.name for workload in registered()}
        for engine in known_engines():
            if is_lost(engine.release) and not engine.is_alive():
                engine.forget()
            elif engine.stage in (*IN_SERVICE, FOLLOWING) and engine.instance not in guarded and _is_up(engine.unit):
                tell_guard(engine)
                said.append(f"The guard had lost its record of {engine.instance}, and has it again.")
        if said:
            with suppress(OSError):  # a full disk
                record("record", "files", " ".join(said))


def _mend(records: Iterable[Record]) -> list[str]:
    said = []
    for one in records:
        if one.fault():
            make_room()
        with suppress(OSError):  # One that cannot be written keeps no other from being mended.
            said.append(mend(one.path, one.read, one.copy))
    return list(filter(None, said))


def _is_up(unit: str) -> bool:
    """And not on its way down, when the guard is meant to lose it."""
    return attempt("systemctl", "is-active", unit).stdout.strip() == "active"


def _of_release(release_id: str, is_needed: bool) -> Iterator[Record]:
    """Their copies lie outside the folder, which may be lost as a whole."""
    folder, copies = RELEASES / release_id, RELEASES / COPIES / release_id

    def read_template(path: Path) -> object:
        release = find_release(release_id)
        return (not release or path.read_bytes() == str(release.entry.chat_template).encode()) or None

    yield Record(folder / "release.json", read_release, copies / "release.json", is_needed)
    yield Record(folder / "compose.yml", lambda path: json.loads(path.read_bytes()), copies / "compose.yml", is_needed)
    compose = read_sound(folder / "compose.yml", Path.read_bytes) or b""
    mounted = {"chat_template.jinja": read_template, "meter.zip": lambda path: zipfile.is_zipfile(path) or None}
    for name, read in mounted.items():
        yield Record(folder / name, read, copies / name, is_needed and f'"./{name}"'.encode() in compose)
    yield from (Record(folder / name, read_document, copies / name) for name in ("gate.json", "measured.json"))
