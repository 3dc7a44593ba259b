"""How the guard's two services talk to systemd, and where they find their files."""

from __future__ import annotations

import os
import socket
from pathlib import Path
from typing import Any

from ..._shared.copies import read_kept
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document
from ..._shared.paths import CONFIG, RUNTIME

SETTINGS = CONFIG / "guard.json"
# systemd removes the folder when the guard stops, however it stops, so this file exists only while it is armed.
ARMED = RUNTIME / "guard" / "armed.json"
BAD_SETTINGS = 78  # EX_CONFIG. The units do not restart on it.
_PRIORITIES = {"error": 3, "warning": 4, "info": 6}


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_kept(path, read_document)
    if settings is None:
        raise SparkedgeError(f"{path} is missing or damaged. Run the role spark_guard again.")
    return settings


def log(level: str, message: str) -> None:
    print(f"<{_PRIORITIES[level]}>{message}", flush=True)


def announce_ready(status: str) -> None:
    """Let `systemctl start` return. `status` shows in `systemctl status`."""
    log("info", status)
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(f"READY=1\nSTATUS={status}".encode(), "\0" + address[1:] if address[0] == "@" else address)
