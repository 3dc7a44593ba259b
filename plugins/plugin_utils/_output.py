"""What a run prints."""

from __future__ import annotations

import os
import re
import shutil
import sys
from typing import Any

from ansible.utils.display import Display

from ..module_utils._shared.module import POLL_SECONDS

Result = dict[str, Any]
# AWX makes one event of each call to Display, and cuts an event at 1,024 bytes.
EVENT_BYTES = 900
BAR_CELLS = 20
LIVE_POLL_SECONDS = 4
ERASE = "\r\x1b[K"
# In the environment, which a worker inherits however it is started.
LIVE = "SPARKEDGE_LIVE_LINE"


def show(text: str, color: str | None = None) -> None:
    clear()
    event = ""
    for line in text.rstrip("\n").split("\n"):
        if event and len(f"{event}{line}".encode()) > EVENT_BYTES:
            Display().display(event, color)
            event = ""
        event += f"{line}\n"
    Display().display(event, color)


def warn(text: str) -> None:
    clear()
    Display().warning(text)


def stats(**data: object) -> Result:
    """Values for AWX to keep, as set_stats returns them."""
    return {"ansible_stats": {"data": data, "per_host": False, "aggregate": True}}


def keep_a_live_line() -> None:
    """On a terminal, progress then replaces itself."""
    is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    os.environ[LIVE] = str(shutil.get_terminal_size().columns - 1) if is_terminal else ""


def has_a_live_line() -> bool:
    return bool(os.environ.get(LIVE))


def poll_seconds() -> int:
    return LIVE_POLL_SECONDS if has_a_live_line() else POLL_SECONDS


def show_progress(line: str) -> None:
    if has_a_live_line():
        show_for_now(re.sub(r"\b(\d+)%", lambda found: f"{_bar(int(found[1]))} {found[0]}", line, count=1))
    else:
        show(line)


def show_for_now(line: str) -> None:
    if has_a_live_line():
        fitted = " ".join(line.split())[: int(os.environ[LIVE])]
        Display().display(f"{ERASE}{fitted}\r", screen_only=True, newline=False)


def clear() -> None:
    show_for_now("")


def _bar(percent: int) -> str:
    return ("█" * (min(percent, 100) * BAR_CELLS // 100)).ljust(BAR_CELLS, "░")
