"""The program and the units of the switch and the supervisor."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..._shared.model.wire import Wire
from ..._shared.paths import PROGRAMS
from ..._shared.program import build_program
from ..._shared.systemd import UNIT_FOLDER
from ..agent import main
from ..agent.lifecycle import SUPERVISOR_UNIT
from .host_files import File, Unit, ensure_files


def install_agent(units: Mapping[str, str], check_mode: bool) -> Wire:
    """The first engine that passes its gate sets the supervisor to start at boot."""
    files = [File(PROGRAMS / "bin/sparkedge", build_program(main), 0o755)]
    files += [File(Path(UNIT_FOLDER, name), text.encode()) for name, text in units.items()]
    return ensure_files(files, [], [Unit(SUPERVISOR_UNIT, enabled=None, running=True)], check_mode)
