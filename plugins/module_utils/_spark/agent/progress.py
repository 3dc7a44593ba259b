"""What the host is doing now, for the journal and for the Ansible run that waits on it."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Protocol

from ..._shared.files import write_atomic
from ..._shared.model.wire import Wire
from ..._shared.paths import RUNTIME
from ..._shared.systemd import is_running

SWITCH_UNIT = "sparkedge-switch.service"
REQUEST_FILE = RUNTIME / "switch-request.json"
OUTCOME_FILE = RUNTIME / "switch-outcome.json"
PROGRESS_FILE = RUNTIME / "progress"
POLL_SECONDS = 0.25


class Clock(Protocol):
    """The module `time`, or a simulation's."""

    def time(self) -> float: ...
    def monotonic(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...


def say(text: str, remark: str = "") -> None:
    print(text, flush=True)
    write_atomic(PROGRESS_FILE, f"{text}\t{remark}")


def last_said() -> str:
    try:
        text, _, remark = PROGRESS_FILE.read_text().partition("\t")
        return f"{text} ({time.time() - PROGRESS_FILE.stat().st_mtime:.0f} s){remark}"
    except FileNotFoundError:
        return "starting"


def wait_until(
    condition: Callable[[], object], seconds: float, pause: float = POLL_SECONDS, clock: Clock = time
) -> bool:
    deadline = clock.monotonic() + seconds
    while not condition():
        if clock.monotonic() >= deadline:
            return False
        clock.sleep(pause)
    return True


def unfinished_switch(wait: int) -> Wire | None:
    """The result for a caller that has to ask again, or None once no switch is under way."""
    if wait_until(lambda: not is_running(SWITCH_UNIT), wait):
        return None
    return {"finished": False, "progress": last_said()}
