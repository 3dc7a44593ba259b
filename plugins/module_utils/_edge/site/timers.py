"""The edge's own systemd timers. None exists unless a setting needs it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..._shared.systemd import is_enabled, is_running, set_enabled, systemctl
from .layout import MARKER, Layout
from .transaction import File, put, read


@dataclass(frozen=True)
class Timer:
    name: str
    description: str
    seconds: int

    @property
    def unit(self) -> str:
        return f"{self.name}.timer"

    def differs(self, layout: Layout, command: Sequence[str]) -> bool:
        """An empty command stands for no timer."""
        stale = any(read(path) != file for path, file in self._files(layout, command).items())
        return stale or (bool(command) and layout.is_system and not is_on(self.unit))

    def set(self, layout: Layout, command: Sequence[str]) -> None:
        files = self._files(layout, command)
        existed = all(path.exists() for path in files)
        if layout.is_system and existed and not command:
            systemctl("stop", self.unit, f"{self.name}.service")
            set_enabled(self.unit, False)
        rewritten = [path for path, file in files.items() if put(path, file)]
        if layout.is_system and command:
            # systemd finds a new unit by itself, and a reload can cut an engine on this host off from the GPU.
            if existed and rewritten:
                systemctl("daemon-reload")
            turn_on(self.unit)

    def _files(self, layout: Layout, command: Sequence[str]) -> dict[Path, File | None]:
        head = f"{MARKER}\n[Unit]\nDescription={self.description}\n\n"
        # The level keeps a start and a stop every few seconds out of the journal, and lets failures in.
        service = (
            f"{head}[Service]\nType=oneshot\nExecStart={shlex.join(command)}\nTimeoutStartSec=30min\n"
            "SyslogLevel=notice\nLogLevelMax=notice\n"
        )
        timer = (
            f"{head}[Timer]\nOnActiveSec=15\nOnUnitActiveSec={self.seconds}\nAccuracySec=1\n\n"
            "[Install]\nWantedBy=timers.target\n"
        )
        texts = {layout.units / f"{self.name}.service": service, layout.units / self.unit: timer}
        return {path: File(text) if command else None for path, text in texts.items()}


CERTIFICATE = Timer("sparkedge-edge-certificate", "Look after the edge's certificate", 3600)
USAGE = Timer("sparkedge-edge-usage", "Collect token usage from the engines", 20)
CERTBOT = Timer("sparkedge-edge-certbot", "Renew the edge's certificate with certbot", 12 * 3600)
TIMERS = (CERTIFICATE, USAGE, CERTBOT)


def is_on(unit: str) -> bool:
    return is_enabled(unit) and is_running(unit)


def turn_on(unit: str) -> None:
    set_enabled(unit, True)
    systemctl("start", unit)
