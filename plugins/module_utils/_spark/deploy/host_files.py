"""A set of files and the systemd units that use them, brought about in one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..._shared.files import write_atomic
from ..._shared.model.wire import Wire
from ..._shared.paths import RUNTIME
from ..._shared.systemd import UNIT_FOLDER, is_enabled, is_running, set_enabled, systemctl
from ..host.installed import note_installed


@dataclass(frozen=True)
class File:
    path: Path
    content: bytes = field(repr=False)
    mode: int = 0o644

    def is_written(self) -> bool:
        return self.path.exists() and (self.path.read_bytes(), self.path.stat().st_mode & 0o7777) == (
            self.content,
            self.mode,
        )


@dataclass(frozen=True)
class Unit:
    """None leaves that side of it as it is."""

    name: str
    enabled: bool | None
    running: bool | None


def ensure_files(files: Sequence[File], absent: Sequence[Path], units: Sequence[Unit], check_mode: bool) -> Wire:
    stale = {file.path: file for file in files if not file.is_written()}
    surplus = [path for path in absent if path.exists()]
    # A marker outlives a run that is cut off between the files and the restart, so the next run finishes it.
    markers = {unit.name: _marker(unit.name) for unit in units}
    outdated = [name for name, marker in markers.items() if stale or surplus or marker.exists()]
    stops = [unit.name for unit in units if unit.running is False and is_running(unit.name)]
    starts = [unit.name for unit in units if unit.running and (unit.name in outdated or not is_running(unit.name))]
    toggles = [unit for unit in units if unit.enabled not in (None, is_enabled(unit.name))]
    result = {
        "changed": bool(stale or surplus or stops or starts or toggles),
        "paths": [str(path) for path in (*stale, *surplus)],
        "diff": list(map(_diff, stale.values())),
    }
    if check_mode:
        return result

    unit_files = [path for path in (*stale, *surplus) if path.is_relative_to(UNIT_FOLDER)]
    reload_marker = RUNTIME / "systemd.stale"
    for marker in [*(markers[name] for name in outdated), *([reload_marker] if unit_files else [])]:
        write_atomic(marker, "")
    for file in stale.values():
        write_atomic(file.path, file.content, file.mode)
    for unit in toggles:
        set_enabled(unit.name, bool(unit.enabled))
    for name in stops:
        systemctl("stop", name)
    for path in surplus:
        path.unlink()
    note_installed([file.path for file in files], absent)
    if reload_marker.exists():
        systemctl("daemon-reload")
        reload_marker.unlink()
    for name in starts:
        systemctl("restart", name)
    for marker in markers.values():
        marker.unlink(missing_ok=True)
    return result


def restart_at_next_run(unit: str) -> None:
    write_atomic(_marker(unit), "")


def _marker(unit: str) -> Path:
    return RUNTIME / f"{unit}.stale"


def _diff(file: File) -> dict[str, str]:
    if not file.mode & 0o004 or b"\0" in file.content:
        return {"prepared": f"{file.path} changes. It is private or binary, so its content is not shown."}
    before, name = file.path.read_text(errors="replace") if file.path.exists() else "", str(file.path)
    return {"before_header": name, "after_header": name, "before": before, "after": file.content.decode()}
