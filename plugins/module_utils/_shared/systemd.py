"""Questions to systemd and orders for it."""

from __future__ import annotations

from .process import attempt, run

UNIT_FOLDER = "/etc/systemd/system"
UNDER_WAY = ("active", "activating", "deactivating", "reloading")


def systemctl(*arguments: str) -> None:
    run("systemctl", *arguments, timeout=300)


def is_running(unit: str) -> bool:
    return attempt("systemctl", "is-active", unit).stdout.strip() in UNDER_WAY


def is_enabled(unit: str) -> bool:
    return attempt("systemctl", "is-enabled", unit).stdout.strip() == "enabled"


def set_enabled(unit: str, enabled: bool) -> None:
    # A reload of systemd can cut running containers off from the GPU, and the next boot needs none.
    systemctl("enable" if enabled else "disable", "--no-reload", unit)


def journal(unit: str, lines: int = 10) -> str:
    return attempt("journalctl", "--unit", unit, "--lines", str(lines), "--output", "cat", "--no-pager").stdout.strip()
