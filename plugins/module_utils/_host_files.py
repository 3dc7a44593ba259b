"""A set of files and the systemd units that use them, brought about in one call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._engine import main as engine_main
from ._files import write_atomic
from ._guard import main as guard_main
from ._guard import report as guard_report
from ._paths import RUNTIME
from ._program import build_program
from ._systemd import UNIT_FOLDER, is_enabled, is_running, set_enabled, systemctl

PROGRAMS = {"guard": guard_main, "guard_report": guard_report, "sparkedge": engine_main}
Spec = Mapping[str, Any]


def ensure_files(
    files: Sequence[Spec], secrets: Mapping[str, str], absent: Sequence[str], units: Sequence[Spec], check_mode: bool
) -> dict[str, Any]:
    wanted = {Path(file["path"]): (_content(file), int(file["mode"], 8)) for file in files}
    wanted.update({Path(path): (text.encode(), 0o600) for path, text in secrets.items()})
    stale = [path for path, state in wanted.items() if _found(path) != state]
    surplus = [path for path in map(Path, absent) if path.exists()]
    # A marker outlives a run that is cut off between the files and the restart, so the next run finishes it.
    markers = {unit["name"]: RUNTIME / f"{unit['name']}.stale" for unit in units}
    outdated = [name for name, marker in markers.items() if stale or surplus or marker.exists()]
    stops = [unit["name"] for unit in units if unit["running"] is False and is_running(unit["name"])]
    starts = [
        unit["name"] for unit in units if unit["running"] and (unit["name"] in outdated or not is_running(unit["name"]))
    ]
    toggles = [unit for unit in units if unit["enabled"] not in (None, is_enabled(unit["name"]))]
    result = {
        "changed": bool(stale or surplus or stops or starts or toggles),
        "paths": [str(path) for path in (*stale, *surplus)],
        "diff": [_diff(path, *wanted[path]) for path in stale],
    }
    if check_mode:
        return result

    unit_files = [path for path in (*stale, *surplus) if path.is_relative_to(UNIT_FOLDER)]
    reload_marker = RUNTIME / "systemd.stale"
    for marker in [*(markers[name] for name in outdated), *([reload_marker] if unit_files else [])]:
        write_atomic(marker, "")
    for path in stale:
        write_atomic(path, *wanted[path])
    for unit in toggles:
        set_enabled(unit["name"], unit["enabled"])
    for name in stops:
        systemctl("stop", name)
    for path in surplus:
        path.unlink()
    if reload_marker.exists():
        systemctl("daemon-reload")
        reload_marker.unlink()
    for name in starts:
        systemctl("restart", name)
    for marker in markers.values():
        marker.unlink(missing_ok=True)
    return result


def _content(file: Spec) -> bytes:
    return build_program(PROGRAMS[file["program"]]) if file["program"] else file["content"].encode()


def _found(path: Path) -> tuple[bytes, int] | None:
    return (path.read_bytes(), path.stat().st_mode & 0o7777) if path.exists() else None


def _diff(path: Path, content: bytes, mode: int) -> dict[str, str]:
    if not mode & 0o004 or b"\0" in content:
        return {"prepared": f"{path} changes. It is private or binary, so its content is not shown."}
    before = path.read_text(errors="replace") if path.exists() else ""
    return {"before_header": str(path), "after_header": str(path), "before": before, "after": content.decode()}
