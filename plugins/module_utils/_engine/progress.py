"""What the host is doing now, for the journal and for the Ansible run that waits on it."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._files import write_atomic
from .._paths import RUNTIME

PROGRESS_FILE = RUNTIME / "progress"
POLL_SECONDS = 0.25


def say(text: str) -> None:
    print(text, flush=True)
    write_atomic(PROGRESS_FILE, text)


def last_said() -> str:
    try:
        return f"{PROGRESS_FILE.read_text()} ({time.time() - PROGRESS_FILE.stat().st_mtime:.0f} s)"
    except FileNotFoundError:
        return "starting"


def wait_until(condition: Callable[[], object], seconds: float, pause: float = POLL_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
    return True
